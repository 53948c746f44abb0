"""A program that writes a workbook's sheet as Arrow. Its input is JSON: the file, the sheet and a memory limit.

With a sheet of null, it only names the sheets.

fastexcel holds a sheet as a full rectangle and aborts where it cannot, so it runs in a process of its own.
No column's type is inferred: each cell is read by itself.
"""

import io
import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, ZipFile

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.formats.confinement import confine

_DECIMAL = r"^-?[0-9]+(\.[0-9]+)?$"
_LIKE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
_WORKSHEETS = "xl/worksheets/"
_BYTES_AT_ONCE = 2**24
_ODD_VALUE = rb"v>(?P<value>#(?!N/A<)[^<]*|-(?:\d{12}|[\d.]+[Ee]\+?\d|(?i:inf))[^<]*)"
"""An error, or a number far below zero."""
_FORMULA = rb"<(?:\w+:)?f\b[^<>]*>(?:[^<]*</(?:\w+:)?f>)?"
_ODD_CELL = re.compile(rb"(?P<tag><(?:\w+:)?c\s[^<>]*>)\s*(?:%b)?\s*<(?:\w+:)?%b" % (_FORMULA, _ODD_VALUE))


def read_sheet(path: Path, pick: str | None) -> pa.Table:
    """For each column from A, its texts, and then whether each is a number cell such as 1.234.

    The metadata has the `sheet` that was read. If there is none, it has the `sheets` to pick from: all, for no `pick`.
    """
    if pick is None:
        return pa.table({}, metadata={"sheets": json.dumps(fastexcel.read_excel(path.read_bytes()).sheet_names)})
    book = fastexcel.read_excel(_mended(path))
    picked = [name for name in book.sheet_names if name.strip().casefold() == pick.strip().casefold()]
    filled, texts = [], {}
    for name in picked or book.sheet_names:
        sheet = _load(book, name, "string")
        if sheet.height and (picked or sheet.visible == "visible"):
            filled.append(name)
            texts = _columns(sheet) if len(filled) == 1 else {}
        del sheet
    if len(filled) != 1 or (pick and not picked):
        return pa.table({}, metadata={"sheets": json.dumps(filled)})
    numbers = _columns(_load(book, filled[0], "float"))
    texts = {at: _spelt(column, numbers.pop(at)) for at, column in texts.items()}
    doubtful = {at: pc.match_substring_regex(column, _LIKE_THOUSANDS) for at, column in texts.items()}
    if any(pc.any(cells).as_py() for cells in doubtful.values()):
        # Asked for a truth, fastexcel gives one for a number cell, and none for a text cell.
        truths = _columns(_load(book, filled[0], "boolean"))
        doubtful = {at: pc.and_(cells, truths[at].is_valid()) for at, cells in doubtful.items()}
    height, places = len(texts[max(texts)]), range(max(texts) + 1)
    columns = [texts[at] if at in texts else pa.repeat("", height) for at in places]
    columns += [doubtful[at] if at in texts else pa.repeat(False, height) for at in places]
    return pa.table(columns, [str(at) for at in range(len(columns))], metadata={"sheet": filled[0]})


def _mended(path: Path) -> bytes:
    """The workbook, with the cells respelt for which fastexcel would give up a whole sheet."""
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        return content
    with ZipFile(path) as book:
        sheets = {name for name in book.namelist() if name.startswith(_WORKSHEETS) and not name.endswith(".bin")}
        if not any(re.search(_ODD_VALUE, rows) for name in sheets for rows in _whole_rows(book.open(name))):
            return content
        mended = io.BytesIO()
        with ZipFile(mended, "w", ZIP_DEFLATED, compresslevel=1) as copy:
            for name in book.namelist():
                with book.open(name) as given, copy.open(name, "w") as member:
                    if name in sheets:
                        member.writelines(_ODD_CELL.sub(_respelt, rows) for rows in _whole_rows(given))
                    else:
                        shutil.copyfileobj(given, member)
    return mended.getvalue()


def _whole_rows(sheet: IO[bytes]) -> Iterator[bytes]:
    """Its XML in pieces that split no row."""
    rest = b""
    while block := sheet.read(_BYTES_AT_ONCE):
        rows, end, rest = (rest + block).rpartition(b"row>")
        yield rows + end
    yield rest


def _respelt(cell: re.Match[bytes]) -> bytes:
    """fastexcel knows only the old errors, and panics at a date far below zero. With no style, that is a number."""
    if re.search(rb"""\st=["']e["']""", cell["tag"]):
        return cell[0].removesuffix(cell["value"]) + b"#N/A"
    return re.sub(rb"""\ss=["']\d+["']""", b"", cell["tag"]) + cell[0].removeprefix(cell["tag"])


def _load(book: fastexcel.ExcelReader, name: str, kind: Literal["string", "float", "boolean"]) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _columns(sheet: fastexcel.ExcelSheet) -> dict[int, pa.Array]:
    places = (column.absolute_index for column in sheet.selected_columns)
    return dict(zip(places, sheet.to_arrow().columns, strict=True))


def _spelt(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    """Numbers with the 15 digits that Excel keeps, where fastexcel keeps 9 decimals. Dates and clock times alone."""
    shown = pc.if_else(pc.match_substring_regex(texts, _DECIMAL), texts, None).cast(pa.float64())
    cut = pc.not_equal(shown, numbers).fill_null(False)
    whole = [np.format_float_positional(x, 15, fractional=False, trim="-") for x in numbers.filter(cut).to_pylist()]
    texts = pc.replace_with_mask(texts, cut, pa.array(whole, pa.string())).fill_null("")
    return pc.replace_substring_regex(texts, r"^1899-12-31 (\d\d:.*)$|^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1\2")


if __name__ == "__main__":
    file, wanted, limit = json.load(sys.stdin)
    confine(limit)
    table = read_sheet(Path(file), wanted)
    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as writer:
        writer.write_table(table)
