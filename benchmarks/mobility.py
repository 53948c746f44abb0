"""Both mobility methods on the real check-ins, at δ=0, for 3,000 people and 30 days: python -m benchmarks.mobility"""

import argparse
import os
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support import mobility_measures as measures


def synthetic(file, schema, epsilon, method, **injected):
    options = {"people": 3000, "days": 30, "method": method}
    with TemporaryDirectory() as out:
        product = find_product("synthetic-mobility")
        run_trial(product, file, schema, Decimal(epsilon), Terms(0), options, Path(out), **injected)
        return measures.read_release(Path(out), schema)


def figures(real, made, schema):
    counts = measures.hourly_counts(real), measures.hourly_counts(made)
    distance = measures.hourly_errors(*counts, schema).mean()
    return distance, measures.time_of_day_error(*counts), measures.median_daily_range(made)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    folder = Path(os.environ["STOA_DATA_DIR"]) / "mobility"
    print("| Data | ε | Method | Hourly distance | Time-of-day error | Median daily range (real) |")
    print("|---|---|---|---|---|---|")
    for name in ("new-york", "bay-area"):
        file, schema = folder / f"{name}.csv.gz", Schema.parse((folder / f"{name}.schema.json").read_bytes())
        real = measures.read_real(file, schema)
        for epsilon in ("0.23", "1"):
            for method in ("routines", "dp-where"):
                results = [figures(real, synthetic(file, schema, epsilon, method), schema) for _ in range(runs)]
                distance, hours, reach = np.mean(results, axis=0)
                reaches = f"{reach:.2f} ({measures.median_daily_range(real):.2f})"
                print(f"| {name} | {epsilon} | {method} | {distance:.2f} | {hours:.3f} | {reaches} |", flush=True)


if __name__ == "__main__":
    main()
