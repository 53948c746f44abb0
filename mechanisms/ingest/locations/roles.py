"""Ingest knows the columns of location records by their roles. A trip is one row, which has its end's axes too."""

from mechanisms.schema.model import Schema

AXES = ("time", "latitude", "longitude")
END = "end_"


def sides_of(schema: Schema) -> tuple[str, ...]:
    return ("", END) if schema.mobility and schema.mobility.ends else ("",)


def axes_of(schema: Schema) -> list[str]:
    return [side + axis for side in sides_of(schema) for axis in AXES]


def names_by_role(schema: Schema) -> dict[str, str]:
    assert schema.mobility
    assert schema.person
    return {
        "person": schema.person,
        **schema.mobility.model_dump(include={*axes_of(schema), "mode"}, exclude_none=True),
    }
