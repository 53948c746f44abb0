"""Location records of 40 phones, as a folder of files."""

import random

from mechanisms.schema.model import Schema

HEADER = "phone,time,lat,lon\n"
CALLS = Schema.parse(
    {
        "fields": [
            {"name": "phone"},
            {
                "name": "time",
                "type": "datetime",
                "constraints": {"minimum": "2024-04-01T00:00:00", "maximum": "2024-04-30T23:59:59"},
            },
            {"name": "lat", "type": "number", "constraints": {"minimum": 40, "maximum": 42}},
            {"name": "lon", "type": "number", "constraints": {"minimum": -75, "maximum": -73}},
        ],
        "privacy": {"person": "phone"},
        "mobility": {"time": "time", "latitude": "lat", "longitude": "lon"},
    }
)


def calls(count):
    draw = random.Random(0)
    return [
        f"{n % 40},2024-04-{draw.randint(1, 30):02}T{draw.randrange(24):02}:00:00Z,"
        f"{draw.uniform(40, 42):.5f},{draw.uniform(-75, -73):.5f}\n"
        for n in range(count)
    ]


def write_calls(folder, lines, files):
    folder.mkdir()
    for number in range(files):
        own = lines[number * len(lines) // files : (number + 1) * len(lines) // files]
        (folder / f"calls-{number:02}.csv").write_text(HEADER + "".join(own))
    return folder
