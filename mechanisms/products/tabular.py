"""The columns of each release's tabular files, known without opening them."""

from collections.abc import Mapping
from typing import Any

from mechanisms.products.clusters.product import ClusterOptions, heading
from mechanisms.schema.model import Field, Schema

_FLOWS = ("home_latitude", "home_longitude", "work_latitude", "work_longitude", "share", "people")


def tables_of(product: str, options: Mapping[str, Any], schema: Schema) -> dict[str, list[Field]]:
    """By file. Rows are given as Parquet alone, since a CSV reader takes the category "NA" or "007" for another."""
    match product:
        case "synthetic-table":
            return {"data.parquet": [_as_written(field, schema) for field in schema.fields]}
        case "synthetic-mobility":
            who_and_when = [Field(name="person", type="integer"), Field(name="time", type="datetime")]
            return {"data.parquet": [*who_and_when, *_numbers("latitude", "longitude")], "flows.csv": _numbers(*_FLOWS)}
        case "clusters":
            chosen = ClusterOptions.model_validate(options).chosen(schema)
            centre = _numbers(*map(heading, chosen))
            return {name: [*centre, Field(name="size", type="integer")] for name in ("clusters.csv", "errors.csv")}
    return {}


def _numbers(*names: str) -> list[Field]:
    return [Field.model_construct(name=name, type="number") for name in names]


def _as_written(field: Field, schema: Schema) -> Field:
    """Parquet has no months, so they are text. So is a fresh id, unless its column is an integer."""
    if field.name == schema.person:
        is_text = field.type != "integer"
    else:
        is_text = field.type == "yearmonth" or (field.constraints.enum is not None and field.category_numbers is None)
    return field.model_copy(update={"type": "string"}) if is_text else field
