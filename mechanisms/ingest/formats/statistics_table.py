"""A file of Stata, SPSS or SAS as a table."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import UTF_8, Source, where_to_pick
from mechanisms.ingest.cells.text_table import name_key, unpacked_limit
from mechanisms.ingest.formats import confinement
from mechanisms.ingest.formats.statistics_values import Meaning
from mechanisms.ingest.formats.typed_table import MAX_TYPED_ROWS, TypedTable
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

MAX_READER_MEMORY = 3 * 10**9
_HEADER_SECONDS, _READING_SECONDS = 60, 6 * 3_600  # of processor time, which ends a reader that loops
_XPORT_RECORD = 80
_SIGNATURES = {
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0-\x20]",
    "sav": rb"\$FL[23]@\(#\)",
    "por": rb".{0,170}ASCII SPSS PORT FILE|.{400,520}SPSSPORT",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_MAKERS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
_ICONV_NAMES = {UTF_8: "", "mac-roman": "MACINTOSH", "euc_jp": "EUC-JP"}


def statistics_format(start: bytes) -> str | None:
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)


class StatisticsTable(TypedTable):
    def __init__(self, source: Source, kind: str, schema: Schema | None) -> None:
        self._source, self._kind = source, kind
        if kind == "xport" and source.path.stat().st_size % _XPORT_RECORD:  # it states no number of rows to check
            raise self._damaged()
        with self._reader([], 0) as reader:
            self._stored = reader.read_all().schema
        self._rows = int(self._stored.metadata[b"rows"])
        self._check_size(self._rows)
        super().__init__(self._stored.names, schema)
        fields = {name_key(field.name): field for field in schema.fields} if schema else {}
        if schema and schema.person:  # an id is text, whatever its type
            fields[name_key(schema.person)] = Field(name=schema.person)
        self._meanings = [
            Meaning(stored, _MAKERS[kind], fields.get(name_key(name)), schema is None)
            for name, stored in zip(self.names, self._stored, strict=True)
        ]

    def is_typed(self, name: str) -> bool:
        return not self._meanings[self.position(name)].holds_text

    def _read(self, positions: list[int], size: int) -> Iterator[list[pa.Array]]:
        rows = 0
        with self._reader([self._stored.names[at] for at in positions], size) as reader:
            for batch in reader:
                self._check_size(rows := rows + batch.num_rows)
                yield [self._meanings[at].read(column) for at, column in zip(positions, batch.columns, strict=True)]
                self._source.progress(rows / max(self._rows, rows, 1) if self._rows else 0)
        if rows < self._rows:
            raise self._damaged()
        self._source.progress(1)

    def _check_size(self, rows: int) -> None:
        """A cell takes at least a byte once it is unpacked."""
        limit = unpacked_limit(self._source)
        if rows > MAX_TYPED_ROWS or rows * len(self._stored) > limit:
            raise InputError(
                f"The {_MAKERS[self._kind]} file is damaged, or unpacks to more than its limit of {MAX_TYPED_ROWS:,} "
                f"rows or {limit / 1e6:,.0f} million cells. Save it again without compression, or in parts.",
                "file",
            )

    @contextmanager
    def _reader(self, columns: list[str], rows: int) -> Iterator[pa.RecordBatchReader]:
        request = {
            "path": str(self._source.path),
            "format": self._kind,
            "encoding": _ICONV_NAMES.get(self._source.encoding, self._source.encoding),
            "columns": columns,
            "rows": rows,
            "memory": MAX_READER_MEMORY,
            "seconds": _READING_SECONDS if columns else _HEADER_SECONDS,
        }
        with subprocess.Popen(
            confinement.command("statistics_cells"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # it may quote the file
            env=confinement.environment(),
        ) as process:
            assert process.stdin
            assert process.stdout
            try:
                with process.stdin:
                    process.stdin.write(json.dumps(request).encode())
                yield pa.ipc.open_stream(process.stdout)
                is_whole = True
            except (pa.ArrowException, OSError):
                process.stdout.close()
                is_whole = False
            except BaseException:
                process.kill()
                raise
        if process.returncode == confinement.WRONG_ENCODING:
            raise InputError(
                f"The {_MAKERS[self._kind]} file has text that is not in the encoding which it states, or which was "
                f"picked. Pick the right one, such as cp1252, {where_to_pick('encoding')}.",
                "encoding",
            )
        if process.returncode or not is_whole:
            raise self._damaged()

    def _damaged(self) -> InputError:
        return InputError(
            f"The {_MAKERS[self._kind]} file is cut short or damaged, or needs more than "
            f"{MAX_READER_MEMORY / 1e9:.0f} GB of memory. Save it again, or export it as CSV.",
            "file",
        )
