"""Generated tables, and the extreme people whom the audit adds to them."""

import copy
from decimal import Decimal

import numpy as np
import pandas as pd

from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from mechanisms.trials.examples import SCHEMAS
from mechanisms.trials.extreme_people import extreme_people
from mechanisms.trials.local_sale import run_trial
from tests.support.noise_sources import SeededNoise

SCHEMA = SCHEMAS["table"].to_dict()
EXTREME_PEOPLE = extreme_people(SCHEMAS["table"])


def schema(declared=True, **changes):
    given = copy.deepcopy(SCHEMA) | changes
    if not declared:
        for field in given["fields"]:
            field.pop("constraints", None)
    return Schema.parse(given)


def customers(people=2000):
    """Two rows a person. `spend` follows `plan`, is often exactly zero, and is missing in a tenth of rows."""
    rng = np.random.default_rng(1)
    rows = 2 * people
    plan = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    spend = np.where(plan == 0, 0, plan * 150 + rng.normal(0, 20, rows)).round(2)
    return pd.DataFrame(
        {
            "id": [f"p{row // 2}" for row in range(rows)],
            "plan": np.array(["basic", "plus", "pro"])[plan],
            "age": rng.integers(18, 70, rows),
            "spend": np.where(rng.random(rows) < 0.1, np.nan, spend),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 366, rows),
        }
    )


def saved(frame, path, extra=()):
    frame.to_csv(path, index=False)
    with path.open("a") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in extra)
    return path


def trial(product, file, schema, out, epsilon=1, delta=1e-9, **options):
    terms = Terms(delta)
    run_trial(find_product(product), file, schema, Decimal(epsilon), terms, options, out, source=SeededNoise(), seed=0)
    return out
