"""Quality and time of `synthetic-table` on the real tables: python -m benchmarks.tables"""

import argparse
import os
import time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.table_measures import auc, binned, k_way_error, read_real, read_synthetic, split
from mechanisms.data.schema import Schema
from mechanisms.privacy.budget import Terms
from mechanisms.products import find_product
from mechanisms.trial import run_trial

LABELS = {"adult": "income", "bank": "y", "acs": None}


def stoa(train, schema, epsilon):
    with TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        run_trial(find_product("synthetic-table"), folder / "train.csv", schema, epsilon, Terms(), {}, folder / "out")
        return read_synthetic(folder / "out/data.csv")


def shuffled_columns(train, schema, epsilon):
    return train.apply(lambda column: np.random.default_rng().permutation(column.to_numpy()))


def resampled_rows(train, schema, epsilon):
    return train.sample(frac=1, replace=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epsilon", type=Decimal, default=Decimal(1))
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    folder = Path(os.environ["STOA_DATA_DIR"]) / "tables"
    print("| Table | Method | 2-way | 3-way | AUC | Seconds |\n|---|---|---|---|---|---|")
    for name, label in LABELS.items():
        schema = Schema.parse((folder / f"{name}.schema.json").read_bytes())
        train, test = split(read_real(folder / f"{name}.csv.gz", schema))
        real = binned(train, schema)
        for method in (stoa, shuffled_columns, resampled_rows):
            figures = []
            for _ in range(given.runs):
                start = time.perf_counter()
                copy = method(train, schema, given.epsilon)
                seconds, copy = time.perf_counter() - start, binned(copy, schema)
                score = auc(copy, binned(test, schema), label) if label else np.nan
                figures.append([k_way_error(real, copy, 2), k_way_error(real, copy, 3), score, seconds])
            two, three, score, seconds = np.mean(figures, axis=0)
            shown = f"{score:.3f}" if label else ""
            print(f"| {name} | {method.__name__} | {two:.3f} | {three:.3f} | {shown} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
