"""Generated data to audit on, for an operator who gives no file."""

from pathlib import Path
from typing import Any

from mechanisms.releases.free_sample import dummy_csv
from mechanisms.schema.fields import Constraints
from mechanisms.schema.model import Kind, Schema


def _between(name: str, kind: str, low: float | str, high: float | str) -> dict[str, Any]:
    return {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}


_PLACES: dict[str, tuple[str, float | str, float | str]] = {
    "time": ("datetime", "2024-03-04T00:00:00", "2024-03-17T23:59:59"),  # the clocks go forward on the 10th
    "latitude": ("number", 40.5, 41.0),
    "longitude": ("number", -74.3, -73.7),
}
SCHEMAS: dict[Kind, Schema] = {
    "table": Schema.parse(
        {
            "fields": [
                {"name": "id"},
                {"name": "plan", "constraints": {"enum": ["basic", "plus", "pro"]}},
                _between("age", "integer", 18, 90),
                _between("spend", "number", 0, 500),
                _between("day", "date", "2024-01-01", "2024-12-31"),
            ],
            "privacy": {"person": "id", "maxRowsPerPerson": 3},
        }
    ),
    "mobility": Schema.parse(
        {
            "fields": [{"name": "id"}, *(_between(name, *domain) for name, domain in _PLACES.items())],
            "privacy": {"person": "id"},
            "mobility": {name: name for name in _PLACES} | {"timezone": "America/New_York"},
        }
    ),
}
_ROWS = 3_000


def write_example(kind: Kind, file: Path, declared: bool, rows: int = _ROWS) -> Schema:
    """Unless `declared`, the schema leaves every domain to be found."""
    schema = SCHEMAS[kind]
    file.write_bytes(dummy_csv(schema, rows))
    return schema if declared else without_domains(schema)


def without_domains(schema: Schema) -> Schema:
    return schema.with_fields([field.model_copy(update={"constraints": Constraints()}) for field in schema.fields])
