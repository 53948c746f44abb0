"""Generated location records, and the extreme people whom the audit adds to them."""

import numpy as np
import pandas as pd

from mechanisms.schema.model import Schema
from mechanisms.trials.examples import SCHEMAS, without_domains
from mechanisms.trials.extreme_people import extreme_people

HOME, WORK = (40.62, -74.18), (40.83, -73.87)
START = pd.Timestamp("2024-03-04")  # a Monday; the clocks go forward on the 10th
EXTREME_PEOPLE = extreme_people(SCHEMAS["mobility"])


def schema(declared=True):
    return SCHEMAS["mobility"] if declared else without_domains(SCHEMAS["mobility"])


def commuters(people, records=30, span=pd.Timedelta(days=14)):  # noqa: B008
    """Everyone lives near HOME, and is near WORK from nine to five on weekdays."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), records)
    time = START + pd.to_timedelta(rng.integers(span.total_seconds(), size=len(person)), unit="s")
    at_work = (time.hour >= 9) & (time.hour < 17) & (time.day_of_week < 5)
    home, work = (rng.normal(centre, 0.015, (people, 2))[person] for centre in (HOME, WORK))
    latitude, longitude = np.where(at_work[:, None], work, home).round(5).T
    return pd.DataFrame({"id": person, "time": time, "latitude": latitude, "longitude": longitude})


def trips_schema():
    written = schema().to_dict()
    ends = [field | {"name": f"end_{field['name']}"} for field in written["fields"][1:]]
    roles = {"endTime": "end_time", "endLatitude": "end_latitude", "endLongitude": "end_longitude"}
    return Schema.parse(written | {"fields": written["fields"] + ends, "mobility": written["mobility"] | roles})


def riders(people):
    """Each rides out at about eight and back at about six, in 20 minutes, on two days or on ten.

    Those in the west ride north and those in the east ride south, as far as it is from the west to the east.
    """
    rng = np.random.default_rng(0)
    person, day = np.nonzero(rng.permuted(np.arange(14) < np.resize([2, 2, 10], (people, 1)), axis=1))
    is_east = np.arange(people) % 2
    home = np.c_[40.73 + 0.04 * is_east, -74.03 + 0.053 * is_east]
    home, work = (rng.normal(each, 0.002)[person] for each in (home, home + np.outer(1 - 2 * is_east, [0.04, 0])))
    legs = []
    for hour, start, end in ((8, home, work), (18, work, home)):
        time = START + pd.to_timedelta((day * 24 + rng.normal(hour, 0.5, len(day))) * 3_600 // 1, unit="s")
        starts = {"id": person, "time": time, "latitude": start[:, 0], "longitude": start[:, 1]}
        ends = {"end_time": time + pd.Timedelta("20min"), "end_latitude": end[:, 0], "end_longitude": end[:, 1]}
        legs.append(pd.DataFrame(starts | ends))
    return pd.concat(legs)
