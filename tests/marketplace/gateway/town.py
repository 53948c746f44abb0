"""A generated town with a table of places."""

import csv
import io
import random

SOUTH, WEST, SIDE = 40.7, -74.0, 0.1
SCHEMA = {
    "fields": [
        {"name": "id"},
        {
            "name": "time",
            "type": "datetime",
            "constraints": {"minimum": "2024-03-04T00:00:00", "maximum": "2024-03-05T00:00:00"},
        },
        {"name": "latitude", "type": "number", "constraints": {"minimum": 40.7, "maximum": 40.8}},
        {"name": "longitude", "type": "number", "constraints": {"minimum": -74.0, "maximum": -73.9}},
        {"name": "mode", "constraints": {"enum": ["walk", "car"]}},
    ],
    "privacy": {"person": "id"},
    "mobility": {name: name for name in ("time", "latitude", "longitude", "mode")},
}
_draw = random.Random(0)
PLACES = [
    {
        "id": str(number),
        "name": f"Café {number}",
        "category": ("cafe", "bank")[number % 2],
        "latitude": round(SOUTH + SIDE * _draw.random(), 5),
        "longitude": round(WEST + SIDE * _draw.random(), 5),
    }
    for number in range(1000)
]
PLACES[0] |= {"latitude": 40.75121, "longitude": -73.94869}  # where the crowd is


def places_csv():
    table = csv.DictWriter(text := io.StringIO(), list(PLACES[0]))
    table.writeheader()
    table.writerows(PLACES)
    return text.getvalue()


def traces_csv(people=20, records=8):
    """Everyone speeds up northwards from the middle of town."""
    rows = [
        f"{person},2024-03-04T09:00:{5 * step:02},{40.7512 + step**2 / 1e5:.5f},{-73.9487 + person / 1e8:.6f},car\n"
        for person in range(people)
        for step in range(records)
    ]
    return "id,time,latitude,longitude,mode\n" + "".join(rows)


def ask(**changes):
    return {
        "id": "ana",
        "position": {"latitude": 40.7512, "longitude": -73.9487},
        "time": "2024-06-01T12:00:00Z",
        "query": {"category": "cafe", "radius": 600},
        "speed": 1.4,
        "mode": "walk",
    } | changes


def path(dataset):
    return f"/api/v1/datasets/{dataset}/gateway/query/"
