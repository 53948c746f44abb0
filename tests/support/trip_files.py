"""Made-up trips in Chicago, written in the layouts in which operators keep them."""

import csv
import io
import random
from datetime import datetime, timedelta

STATIONS = [(100 + at, round(41.8 + at % 7 / 50, 5), round(-87.7 + at // 7 / 60, 5)) for at in range(42)]
ZONE = "America/Chicago"
PLAIN = {
    "rider": "{rider}",
    **{"start": "{start}", "end": "{end}"},
    **{"origin_lat": "{a[1]}", "origin_lon": "{a[2]}", "destination_lat": "{b[1]}", "destination_lon": "{b[2]}"},
}
SCHEMA = {
    "fields": [
        {"name": "rider"},
        {"name": "start", "type": "datetime", "constraints": {"minimum": "2024-06-01", "maximum": "2024-07-01"}},
        {"name": "end", "type": "datetime"},
        {"name": "origin_lat", "type": "number", "constraints": {"minimum": 41.7, "maximum": 42}},
        {"name": "origin_lon", "type": "number", "constraints": {"minimum": -87.8, "maximum": -87.5}},
        {"name": "destination_lat", "type": "number"},
        {"name": "destination_lon", "type": "number"},
    ],
    "privacy": {"person": "rider"},
    "mobility": {"time": "start", "latitude": "origin_lat", "longitude": "origin_lon", "timezone": ZONE}
    | {"endTime": "end", "endLatitude": "destination_lat", "endLongitude": "destination_lon"},
}


def trips_csv(layout=PLAIN, trips=600, riders=150, month=6, delimiter=",", stations=STATIONS):
    """`layout` has each column's name, and its cell as a format string. Trips end at one of the `stations`."""
    chance, file = random.Random(month), io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow(layout)
    for number in range(trips):
        rider, seconds = chance.randrange(riders), chance.randrange(200, 2_000)
        start = datetime(2024, month, 1 + number * 28 // trips, 7) + timedelta(seconds=chance.randrange(14 * 3_600))
        facts = {"rider": 5_000 + rider, "born": 1950 + rider % 50, "sex": 1 + rider % 2, "number": number + 1}
        facts |= {"start": start, "end": start + timedelta(seconds=seconds), "seconds": seconds}
        facts |= {"a": chance.choice(STATIONS), "b": chance.choice(stations), "bike": chance.randrange(14_000, 14_120)}
        facts |= {"token": f"{chance.getrandbits(64):016X}", "few": chance.randint(1, 4)}
        cells = [cell.format(**facts) for cell in layout.values()]
        writer.writerow(
            cell.replace("41.", "41,").replace("87.", "87,") if delimiter == ";" else cell for cell in cells
        )
    return file.getvalue()


def stations_csv(header="station_id,name,lat,lon"):
    return f"{header}\n" + "".join(f"{number},Stop {number},{y},{x}\n" for number, y, x in STATIONS)
