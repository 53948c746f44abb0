"""A table of towers, which gives call records their places."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.text_table import TextTable, as_text, name_key
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.formats.recognising import open_columns
from mechanisms.ingest.names.hints import meaning
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, quoted

MAX_TOWERS = 2_000_000


class Towers:
    def __init__(self, source: Path, schema: Schema, records: TextTable) -> None:
        assert schema.mobility
        axes = [schema.mobility.latitude, schema.mobility.longitude]
        # Tower ids have the same spellings as people's.
        self._reader = ColumnReader(Field(name=schema.person or ""), schema)
        try:
            table = open_columns(source, axes)
            if schema.mobility.ends and not schema.mobility.tower:
                raise InputError(
                    "Trips have two stations each. Name their columns in mobility.tower and mobility.endTower."
                )
            self.column = schema.mobility.tower or _shared_column(table, records, schema)
            """The records' column of tower ids."""
            key = _id_column(table, self.column)
            table.require([key])
            self._ids, self._places = self._load(table, key, schema, axes)
        except InputError as error:
            raise InputError(f"In the table of towers: {error}", "towers") from None
        self.columns = {"tower": self.column} | ({"end_tower": end} if (end := schema.mobility.end_tower) else {})
        records.require(list(self.columns.values()))

    def locate(self, ids: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each record's latitude and longitude, and whether its tower is known."""
        rows = np.asarray(pc.index_in(self._reader.read(ids)[0], self._ids).fill_null(-1))
        return self._places[0][rows], self._places[1][rows], rows >= 0

    def _load(self, table: TextTable, key: str, schema: Schema, axes: list[str]) -> tuple[pa.Array, list[np.ndarray]]:
        readers = [self._reader, *(ColumnReader(schema[axis], schema) for axis in axes)]
        batches, count = [], 0
        for batch in table.batches([key, *axes]):
            if (count := count + len(batch.lines)) > MAX_TOWERS:
                raise InputError(f"It has more than {MAX_TOWERS:,} rows. Keep only the towers in use.")
            values = [reader.read(texts)[0] for reader, texts in zip(readers, batch.columns, strict=True)]
            batches.append(pa.table(values, ["id", "latitude", "longitude"]).drop_null())
        if not sum(map(len, batches)):
            raise InputError("No row has an id, a latitude and a longitude. Give coordinates in decimal degrees.")
        towers = pa.concat_tables(batches).group_by(["id", "latitude", "longitude"]).aggregate([])
        uses = pc.value_counts(towers["id"])
        if len(uses) < len(towers):
            repeated = as_text(uses.field("values").filter(pc.greater(uses.field("counts"), 1)))[0].as_py()
            raise InputError(f"Tower {quoted(repeated)} is in more than one place. Keep one row for each tower.")
        places = [np.append(towers[axis].to_numpy(), np.nan) for axis in ("latitude", "longitude")]
        return towers["id"].combine_chunks(), places


def tower_points(source: Path, schema: Schema) -> np.ndarray:
    """Rows of (longitude, latitude), of a table that `Towers` has taken. Nothing else in it is read."""
    assert schema.mobility
    axes = [schema.mobility.longitude, schema.mobility.latitude]
    readers = [ColumnReader(schema[axis], schema) for axis in axes]
    batches = [
        np.column_stack([reader.read(texts)[0] for reader, texts in zip(readers, batch.columns, strict=True)])
        for batch in open_columns(source, axes).batches(axes)
    ]
    points = np.concatenate(batches)
    return np.unique(points[np.isfinite(points).all(axis=1)], axis=0)


def _id_column(towers: TextTable, in_records: str) -> str:
    """It has the records' name for it, or is "id", or is the only one that is named as an id, such as "stop_id"."""
    ids = [name for name in towers.names if meaning(name).says_id]
    return next(filter(towers.has, [in_records, "id", *ids * (len(ids) == 1)]), in_records)


def _shared_column(towers: TextTable, records: TextTable, schema: Schema) -> str:
    taken = {name_key(field.name) for field in schema.fields}
    shared = [name for name in records.names if towers.has(name) and name_key(name) not in taken]
    if len(shared) != 1:
        found = f"the columns {listed(shared)}" if shared else "no column"
        raise InputError(f"It shares {found} with the records. Name the column of tower ids in mobility.tower.")
    return shared[0]
