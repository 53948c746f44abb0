"""How often the quote's and the quality report's intervals hold the 1-way error: python -m benchmarks.table_quotes"""

import argparse
import json
import os
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mechanisms.privacy.budget import Terms
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support.table_measures import binned, k_way_error, read_real, read_synthetic, split

TABLES = ["adult", "bank", "acs", "blood", "magic", "mushroom", "nursery"]


def run(train, schema, epsilon):
    """The true error, the quote's interval, and the report's."""
    with TemporaryDirectory() as name:
        source, out = Path(name, "train.csv"), Path(name, "out")
        train.to_csv(source, index=False)
        run_trial(SYNTHETIC_TABLE, source, schema, epsilon, Terms(), {}, out)
        error = k_way_error(binned(train, schema), binned(read_synthetic(out / "data.csv"), schema), 1)
        people = json.loads((out / "release.json").read_bytes())["people"]
        reported = json.loads((out / "quality.json").read_bytes())["one_way_error"]
    quoted = SYNTHETIC_TABLE.expected_error(schema, Terms().cost(epsilon), people, SYNTHETIC_TABLE.options())
    return error, *quoted.interval, reported["low"], reported["high"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--epsilons", type=Decimal, nargs="+", default=[Decimal("0.1"), Decimal(1), Decimal(10)])
    parser.add_argument("--tables", nargs="+", default=TABLES)
    given = parser.parse_args()
    folder = Path(os.environ["STOA_DATA_DIR"]) / "tables"
    print("| Table | ε | 1-way error | Quote | Held | Report | Held |\n" + "|---" * 7 + "|")
    for name in given.tables:
        schema = Schema.parse((folder / f"{name}.schema.json").read_bytes())
        train, _ = split(read_real(next(folder.glob(f"{name}.csv*")), schema))
        for epsilon in given.epsilons:
            error, *ends = np.transpose([run(train, schema, epsilon) for _ in range(given.runs)])
            cells = [
                f"{low.mean():.4f} to {high.mean():.4f} | {((low <= error) & (error <= high)).mean():.0%}"
                for low, high in (ends[:2], ends[2:])
            ]
            print(f"| {name} | {epsilon} | {error.mean():.4f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
