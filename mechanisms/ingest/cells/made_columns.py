"""Fields that are made from a file's other columns, each row from its own cells alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.text_table import TextBatch, TextTable, as_text, name_key
from mechanisms.ingest.cells.values import ALWAYS_MISSING, MISSING_SIGNS
from mechanisms.schema.fields import Field, MadeFrom
from mechanisms.schema.model import Schema

_NUMBER = r"[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"
_LONGITUDE, _LATITUDE = f"(?P<longitude>{_NUMBER})", f"(?P<latitude>{_NUMBER})"
# 4326 is degrees. 4258 and 4269 are too, and lie within two metres of it.
_WKT = rf"(?i)^(?:SRID=(?:4326|4258|4269); ?)?POINT ?Z?M? ?\( *{_LONGITUDE} +{_LATITUDE}(?: +{_NUMBER}){{0,2}} *\)$"
_GEOPOINTS = (  # the standard's three spellings
    rf"^\[? *{_LONGITUDE} *, *{_LATITUDE} *\]?$",
    rf'^\{{ *"lon" *: *{_LONGITUDE} *, *"lat" *: *{_LATITUDE} *\}}$',
    rf'^\{{ *"lat" *: *{_LATITUDE} *, *"lon" *: *{_LONGITUDE} *\}}$',
)
_MIDNIGHT = r"[T ]00:00(:00(\.0+)?)?Z?$"
_ABSENT = ALWAYS_MISSING | MISSING_SIGNS | {"NA", "None", "NaT", "POINT EMPTY"}


def columns_of(field: Field) -> list[str]:
    """The columns that a file needs for this field."""
    return field.made_from.columns if field.made_from else [field.name]


def are_wkt_points(texts: pa.Array) -> pa.Array:
    return pc.match_substring_regex(texts, _WKT)


def made_texts(recipe: MadeFrom, columns: Sequence[pa.Array], missing: Sequence[str] = ()) -> pa.Array:
    """From the texts of `recipe.columns`. What cannot be made stays as it is, to be counted as unreadable."""
    absent = pa.array(_ABSENT | set(missing))
    first, *rest = (pc.if_else(pc.is_in(column, absent), None, column) for column in columns)
    if rest:
        days = pc.replace_substring_regex(first, _MIDNIGHT, "")
        return pc.binary_join_element_wise(days, rest[0], " ").fill_null("")
    axis = "latitude" if recipe.latitude else "longitude"
    degrees = pa.nulls(len(first), pa.string())
    for spelling in (_WKT, *_GEOPOINTS):
        if degrees.null_count > first.null_count:
            degrees = pc.coalesce(degrees, pc.struct_field(pc.extract_regex(first, spelling), axis))
    # A bare number must not pass for both degrees of a point.
    unread = pc.replace_substring_regex(first, r"^([^a-zA-Z]*)$", r"[\1]")
    return pc.coalesce(degrees, unread).fill_null("")


class MadeColumns(TextTable):
    """A file's table, with the schema's made fields in place of the columns that they are made from."""

    def __init__(self, table: TextTable, schema: Schema) -> None:
        self._table, self._schema, self.place = table, schema, table.place
        self._made = {name_key(field.name): field for field in schema.fields if field.made_from}
        hidden = {name_key(name) for field in self._made.values() for name in (field.name, *columns_of(field))}
        self.names = [name for name in table.names if name_key(name) not in hidden]
        self.names += [field.name for field in self._made.values()]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)

    def has(self, name: str) -> bool:
        return name_key(name) in self._made or self._table.has(name)

    def require(self, names: Sequence[str]) -> None:
        self._table.require(self._needed(names))

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._with_made(self._table.batches, names)

    def stored_batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._with_made(self._table.stored_batches, names)

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        return self._with_made(self._table.every_row, names)

    def is_typed(self, name: str) -> bool:
        return name_key(name) not in self._made and self._table.is_typed(name)

    def where(self, line: int) -> str:
        return self._table.where(line)

    def notes(self) -> list[str]:
        return self._table.notes()

    def check_losses(self, people: int) -> None:
        self._table.check_losses(people)

    def _needed(self, names: Sequence[str]) -> list[str]:
        fields = (self._made.get(name_key(name)) for name in names)
        needed = (columns_of(field) if field else [name] for name, field in zip(names, fields, strict=True))
        return list({name_key(column): column for columns in needed for column in columns}.values())

    def _with_made(
        self, read: Callable[[Sequence[str]], Iterator[TextBatch]], names: Sequence[str]
    ) -> Iterator[TextBatch]:
        needed = self._needed(names)
        for batch in read(needed):
            given = dict(zip(map(name_key, needed), batch.columns, strict=True))
            yield TextBatch(batch.lines, [self._column(name_key(name), given) for name in names])

    def _column(self, key: str, given: dict[str, pa.Array]) -> pa.Array:
        field = self._made.get(key)
        if field is None or field.made_from is None:
            return given[key]
        parts = [as_text(given[name_key(name)]) for name in columns_of(field)]
        return made_texts(field.made_from, parts, self._schema.missing_in(field))
