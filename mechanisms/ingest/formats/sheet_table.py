"""A sheet of a workbook as a table. Each cell is read by itself."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from zipfile import ZipInfo

import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source, where_to_pick
from mechanisms.ingest.cells.text_table import CELLS_A_BATCH, MAX_FILE_COLUMNS, TextBatch, unpacked_limit
from mechanisms.ingest.formats import confinement
from mechanisms.ingest.formats.header import sheet_header
from mechanisms.ingest.formats.row_table import Row, RowTable
from mechanisms.ingest.formats.text_lines import HEAD_LINES
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, quoted

MAX_WORKBOOK_BYTES = 10**9
MAX_WORKBOOK_MEMORY = 3 * 10**9
_SAVE_AS_TEXT = 'save the sheet as "CSV UTF-8"'


def is_workbook(members: list[ZipInfo]) -> bool:
    """Whether a zip is an .xlsx, .xlsb or .ods file."""
    held = {member.filename for member in members}
    return "xl/workbook.xml" in held or "xl/workbook.bin" in held or held >= {"mimetype", "content.xml"}


def check_size(source: Source, unpacked_bytes: int) -> None:
    if unpacked_bytes > (limit := min(MAX_WORKBOOK_BYTES, unpacked_limit(source))):
        raise InputError(
            f"The workbook unpacks to more than its limit of {limit / 1e6:,.0f} MB. Please {_SAVE_AS_TEXT}.", "file"
        )


def sheet_names(source: Source) -> list[str]:
    return list(json.loads(_run_reader(source, None).schema.metadata[b"sheets"]))


class SheetTable(RowTable):
    place = "row"

    def __init__(self, source: Source, unpacked_bytes: int, names: Sequence[str], schema: Schema | None) -> None:
        check_size(source, unpacked_bytes)
        cells, self._progress = _read(source), source.progress
        self._sheet = cells.schema.metadata[b"sheet"].decode()
        width = cells.num_columns // 2
        self._columns = cells.columns[:width][:MAX_FILE_COLUMNS]  # one row's stray cell must not refuse the file
        super().__init__(sheet_header([row for _, row in self._rows_between(0, HEAD_LINES)], names), schema)
        fields = schema.fields if schema else ()
        verbatim = [field.name for field in fields if field.type == "string" or field.name == self._person]
        texts = {self.position(name) for name in verbatim if self.has(name)}
        codes = pa.array([code.strip() for code in schema.missing_values] if schema else [], pa.string())
        for at, like_thousands in enumerate(cells.columns[width:][:MAX_FILE_COLUMNS]):
            if at not in texts:  # a number cell's 1.234 becomes 1.2340, which has one meaning under any decimal mark
                zeros = pc.if_else(pc.and_not(like_thousands, pc.is_in(self._columns[at], codes)), "0", "")
                self._columns[at] = pc.binary_join_element_wise(self._columns[at], zeros, "")

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        self._start_reading()
        return self._batched(self.rows(), names)

    def rows(self) -> Iterator[Row]:
        step = CELLS_A_BATCH // self._width
        height = len(self._columns[0])
        for start in range(self._header.last_line, height, step):
            yield from self._rows_between(start, start + step)
            self._progress(min(1, (start + step) / height))

    def notes(self) -> list[str]:
        return [f"Read the sheet {quoted(self._sheet)}.", *super().notes()]

    def _rows_between(self, start: int, stop: int) -> Iterator[Row]:
        rows = zip(*(column[start:stop].to_pylist() for column in self._columns), strict=True)
        return enumerate(map(list, rows), start + 1)


def _run_reader(source: Source, sheet: str | None) -> pa.Table:
    done = subprocess.run(
        confinement.command("sheet_cells"),
        input=json.dumps([str(source.path), sheet, MAX_WORKBOOK_MEMORY]).encode(),
        capture_output=True,
        env=confinement.environment(),
    )
    if done.returncode:
        raise InputError(
            f"The workbook is damaged, has a password, or needs more than {MAX_WORKBOOK_MEMORY / 1e9:.0f} GB of "
            f"memory. Delete any stray cells far from the table and save it again, or {_SAVE_AS_TEXT}.",
            "file",
        )
    return pa.ipc.open_stream(done.stdout).read_all()


def _read(source: Source) -> pa.Table:
    cells = _run_reader(source, source.sheet)
    if cells.num_columns:
        return cells
    sheets = json.loads(cells.schema.metadata[b"sheets"])
    if not sheets and not source.sheet:
        raise InputError("The workbook is empty. It needs a header, and rows below it.", "file")
    if not source.takes_picks:
        raise InputError(f"The workbook has several sheets: {listed(sheets, 30)}. Keep only the table's.", "file")
    problem = f"no sheet {quoted(source.sheet)} with cells" if source.sheet else "several sheets"
    choices = f": {listed(sheets, 30)}" if sheets else ""
    within = f", as {quoted(f'{source.member}/{sheets[0]}')}" if source.member and sheets else ""
    raise InputError(
        f"The workbook has {problem}. Which holds the table{choices}? Pick it {where_to_pick('sheet')}{within}.",
        "sheet",
    )
