"""Generated location records, and the extreme people whom the audit adds to them."""

import numpy as np
import pandas as pd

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
