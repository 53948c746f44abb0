"""What the files share that store named and typed columns: Parquet, and those of Stata, SPSS and SAS."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from mechanisms.ingest.cells.text_table import CELLS_A_BATCH, TextBatch, TextTable, as_text
from mechanisms.ingest.formats.totals import Totals
from mechanisms.schema.model import Schema

MAX_TYPED_ROWS = 500_000_000
_TEXT_ROWS_A_BATCH = 100_000  # more spreads each batch's overhead, and takes more memory
_STORED_ROWS_A_BATCH = 500_000  # larger, since values that keep their types take less memory than text

_KEPT_KINDS = (pa.types.is_integer, pa.types.is_float64, pa.types.is_timestamp, pa.types.is_date32, pa.types.is_boolean)

Conversion = Callable[[pa.Array], pa.Array]


class TypedTable(TextTable):
    place = "row"

    def __init__(self, header: Sequence[str], schema: Schema | None) -> None:
        super().__init__(header)
        self._schema, self._all_names = schema, self.names
        self._totals = Totals(self.names, self.unnamed, schema, self.place)

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._batches(names, min(_TEXT_ROWS_A_BATCH, CELLS_A_BATCH // len(names)), as_text, True)

    def stored_batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        width = len({*map(self.position, names), *self._totals.positions})
        return self._batches(names, min(_STORED_ROWS_A_BATCH, 4 * CELLS_A_BATCH // width), _readable, True)

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._batches(names, min(_TEXT_ROWS_A_BATCH, CELLS_A_BATCH // len(names)), as_text, False)

    def notes(self) -> list[str]:
        return self._totals.notes()

    def check_losses(self, people: int) -> None:
        self._totals.check()

    def _read(self, positions: list[int], size: int) -> Iterator[list[pa.Array]]:
        """These columns, in batches of at most `size` rows."""
        raise NotImplementedError

    def _batches(self, names: Sequence[str], rows: int, convert: Conversion, sifts: bool) -> Iterator[TextBatch]:
        self._totals = totals = Totals(self._all_names, self.unnamed, self._schema, self.place)
        wanted = [self.position(name) for name in names]
        positions = sorted({*wanted, *(totals.positions if sifts else ())})
        start = 1
        for read in self._read(positions, rows):
            columns = dict(zip(positions, read, strict=True))
            lines = pa.array(np.arange(start, start + len(read[0])))
            start += len(lines)
            batch = TextBatch(lines, [convert(columns[at]) for at in wanted])
            if sifts:
                batch = batch.where(totals.sift(lines, [columns[at] for at in totals.positions]))
            if len(batch.lines):
                yield batch


def _readable(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        texts = pa.concat_arrays([as_text(column.dictionary), pa.array([""])])
        return pa.DictionaryArray.from_arrays(column.indices.cast(pa.int32()).fill_null(len(texts) - 1), texts)
    return column if any(is_kind(column.type) for is_kind in _KEPT_KINDS) else as_text(column)
