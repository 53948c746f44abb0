"""Generated call records, and their towers."""

from tests.support.factories import csv_file

SCHEMA = {
    "fields": [
        {"name": "caller"},
        {"name": "at", "type": "datetime", "constraints": {"minimum": "2024-03-04", "maximum": "2024-03-07"}},
        {"name": "latitude", "type": "number", "constraints": {"minimum": 40, "maximum": 41}},
        {"name": "longitude", "type": "number", "constraints": {"minimum": -75, "maximum": -74}},
    ],
    "privacy": {"person": "caller"},
    "mobility": {"time": "at", "latitude": "latitude", "longitude": "longitude"}
    | {"tower": "mast", "timezone": "America/New_York"},
}


def records(prefix="T"):
    rows = (f"C{row % 50},2024-03-0{4 + row % 3} {row % 23:02}:30:00,{prefix}{row % 4}\n" for row in range(400))
    return csv_file("caller,at,mast\n" + "".join(rows), name="calls.csv")


def towers(prefix="T"):
    rows = (f"{prefix}{tower},40.{tower + 2}17,-74.{tower + 3}21\n" for tower in range(4))
    return csv_file("mast,latitude,longitude\n" + "".join(rows), name="towers.csv")
