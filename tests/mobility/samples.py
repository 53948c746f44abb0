"""Generated location records, and the extreme people whom the audit adds to them."""

import numpy as np
import pandas as pd

from mechanisms.data.schema import Schema

HOME, WORK = (40.62, -74.18), (40.83, -73.87)
START = pd.Timestamp("2024-03-04")  # a Monday; the clocks go forward on the 10th


def schema(declared=True):
    limits = {
        "time": ("datetime", "2024-03-04T00:00:00", "2024-03-17T23:59:59"),
        "latitude": ("number", 40.5, 41.0),
        "longitude": ("number", -74.3, -73.7),
    }
    fields = [
        {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high} if declared else {}}
        for name, (kind, low, high) in limits.items()
    ]
    roles = {name: name for name in limits} | {"timezone": "America/New_York"}
    return Schema.parse({"fields": [{"name": "id"}, *fields], "privacy": {"person": "id"}, "mobility": roles})


def commuters(people, records=30, span=pd.Timedelta(days=14)):  # noqa: B008
    """Everyone lives near HOME, and is near WORK from nine to five on weekdays."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), records)
    time = START + pd.to_timedelta(rng.integers(span.total_seconds(), size=len(person)), unit="s")
    at_work = (time.hour >= 9) & (time.hour < 17) & (time.day_of_week < 5)
    home, work = (rng.normal(centre, 0.015, (people, 2))[person] for centre in (HOME, WORK))
    latitude, longitude = np.where(at_work[:, None], work, home).round(5).T
    return pd.DataFrame({"id": person, "time": time, "latitude": latitude, "longitude": longitude})


def _rows(seconds, places):
    return [["x", START + pd.Timedelta(seconds=int(s)), *places[i % len(places)]] for i, s in enumerate(seconds)]


_WANDER = [(40.5 + step * 0.0071 % 0.5, -74.3 + step * 0.0113 % 0.6) for step in range(997)]
EXTREME_PEOPLE = {
    "very many records": _rows(range(0, 14 * 86_400, 200), _WANDER),
    "dense fixes": _rows(range(3000), _WANDER),
    "every value at a bound": _rows([0, 1, 40_000, 41_000, 14 * 86_400 - 1], [(40.5, -74.3), (41.0, -73.7)]),
    "one record": _rows([5], [(41.0, -73.7)]),
    "outside the box or missing": [*_rows([5, 6], [(10, 10), (0, 0)]), ["x", "", "", ""]],
}
