"""What a buyer chooses."""

from collections.abc import Mapping
from typing import Any, Self

import pydantic

from mechanisms.errors import InputError
from mechanisms.releases.contract import Hint, Options
from mechanisms.schema.model import Schema

DEFAULT_K, MAX_K = 5, 100
MAX_COLUMNS = 100


class ClusterOptions(Options):
    k: int = pydantic.Field(DEFAULT_K, ge=1, le=MAX_K, title="Clusters (k)")
    columns: list[str] | None = pydantic.Field(
        None, min_length=1, title="Columns", description="By default, every number column of a table, or the position."
    )

    @pydantic.field_validator("columns", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return [name.strip() for name in given.split(",")] if isinstance(given, str) else given

    @classmethod
    def check_schema(cls, schema: Schema) -> None:
        if not numeric_columns(schema):
            raise InputError("This data set has no number column to cluster.", "product")

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        """Location data is clustered by position, which leaves no columns to choose."""
        return {"columns": Hint(numeric_columns(schema), hidden=bool(schema.mobility))}

    def check(self, schema: Schema) -> None:
        numeric = numeric_columns(schema)
        for name in self.columns or ():
            if name not in numeric:
                raise InputError(
                    f'columns: "{name}" is not a number column. Choose from {", ".join(numeric)}.', "options"
                )
        if schema.mobility and set(self.columns or numeric) != set(numeric):
            raise InputError("columns: Positions are clustered by latitude and longitude together.", "options")
        if len(self.chosen(schema)) > MAX_COLUMNS:
            raise InputError(f"columns: Choose at most {MAX_COLUMNS}.", "options")

    def topic(self, schema: Schema) -> Self:
        chosen = self.chosen(schema)
        columns = [name for name in numeric_columns(schema) if name in chosen]
        return super().topic(schema).model_copy(update={"columns": columns})

    def chosen(self, schema: Schema) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns)) if self.columns and not schema.mobility else numeric_columns(schema)


def numeric_columns(schema: Schema) -> tuple[str, ...]:
    if schema.mobility:
        return schema.mobility.latitude, schema.mobility.longitude
    return tuple(field.name for field in schema.columns if field.is_number)
