"""`synthetic-table` beside dpmm, on the real tables and at scale: python -m benchmarks.tables"""

import argparse
import json
import os
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.processes import STOA, measured, peer_python
from mechanisms.schema.model import Schema
from tests.support.table_measures import BINS, auc, binned, k_way_error, read_real, read_synthetic, split

LABELS = {"adult": "income", "bank": "y"}
PARTS = ["speed", "long", "quality", "aim"]
DELTA = 1e-9
SCORED_ROWS, SCORED_COLUMNS = 500_000, 20


class Table:
    """A table's training rows as a file for Stoa, and in the scoring bins for the peers."""

    def __init__(self, name, folder):
        source = Path(os.environ["STOA_DATA_DIR"]) / "tables"
        self.name, self.folder = name, folder
        self.schema = Schema.parse((source / f"{name}.schema.json").read_bytes())
        self.train, test = split(read_real(source / f"{name}.csv.gz", self.schema))
        self.real, self.test = binned(self.train, self.schema), binned(test, self.schema)

    def stoa(self, epsilon):
        self.train.to_csv(self.folder / "train.csv", index=False)
        cost = try_stoa(self.folder, self.schema, epsilon)
        copy = read_synthetic(self.folder / "out/data.csv")
        return binned(copy, self.schema), self.zeros(copy), cost

    def dpmm(self, method, epsilon):
        source, out = self.folder / "binned.csv", self.folder / "copy.csv"
        self.real.to_csv(source, index=False)
        sizes = {
            field.name: 1 + (len(field.categories) if field.is_category else BINS) for field in self.schema.columns
        }
        script = Path(__file__).with_name("peers") / "dpmm_copy.py"
        cost = measured([peer_python("dpmm==0.1.9"), script, method, source, json.dumps(sizes), epsilon, DELTA, out])
        return pd.read_csv(out), np.nan, cost

    def zeros(self, rows):
        return (rows["capital-gain"].astype(float) == 0).mean() if self.name == "adult" else np.nan

    def report(self, method, epsilon, runs):
        figures = []
        for _ in range(runs):
            try:
                copy, zeros, cost = self.stoa(epsilon) if method == "Stoa" else self.dpmm(method, epsilon)
            except TimeoutError:
                return print(f"| {self.name} | {epsilon} | {method} | | | | | | over 1,800 | |", flush=True)
            score = auc(copy, self.test, LABELS[self.name]) if self.name in LABELS else np.nan
            errors = [k_way_error(self.real, copy, k) for k in (2, 3)]
            figures.append([*errors, score, zeros - self.zeros(self.train), *astuple(cost)])
        show(self.name, epsilon, method, np.mean(figures, axis=0))


def try_stoa(folder, schema, epsilon, checkout=None):
    stoa = ["env", f"PYTHONPATH={checkout}", STOA] if checkout else [STOA]
    (folder / "schema.json").write_text(json.dumps(schema.to_dict()))
    with TemporaryDirectory(dir=folder) as name:
        out = Path(name, "out")
        given = [folder / "train.csv", "--schema", folder / "schema.json", "--epsilon", epsilon, "--delta", DELTA]
        cost = measured([*stoa, "try", "synthetic-table", *given, "--out", out])
        (folder / "out").mkdir(exist_ok=True)
        (out / "data.csv").replace(folder / "out/data.csv")
    return cost


def ten_million_rows(adult, beside):
    """Adult's rows, drawn with replacement."""
    header, *lines = adult.train.to_csv(index=False).splitlines(keepends=True)
    with (adult.folder / "train.csv").open("w") as file:
        file.write(header)
        for part in range(20):
            file.writelines(pd.Series(lines).sample(500_000, replace=True, random_state=part).tolist())
    for checkout in (None, *beside):
        cost = try_stoa(adult.folder, adult.schema, 1, checkout)
        copy = binned(read_synthetic(adult.folder / "out/data.csv", SCORED_ROWS), adult.schema)
        errors = [k_way_error(adult.real, copy, k) for k in (2, 3)]
        show("adult, 10 million rows", 1, checkout or "Stoa", [*errors, np.nan, np.nan, *astuple(cost)])


def hundred_columns(adult):
    """Seven copies of Adult side by side, each in another order."""
    rows = adult.train[adult.real.columns]
    copies = [rows.sample(frac=1, random_state=n).reset_index(drop=True).add_suffix(f" {n}") for n in range(7)]
    wide = pd.concat(copies, axis=1).iloc[:, :100]
    fields = {field["name"]: field for field in adult.schema.to_dict()["fields"]}
    schema = Schema.parse({"fields": [fields[name[:-2]] | {"name": name} for name in wide.columns]})
    wide.to_csv(adult.folder / "train.csv", index=False)
    cost = try_stoa(adult.folder, schema, 1)
    real, copy = (
        binned(each, schema).iloc[:, :SCORED_COLUMNS] for each in (wide, read_synthetic(adult.folder / "out/data.csv"))
    )
    show(
        "adult, 100 columns", 1, "Stoa", [*(k_way_error(real, copy, k) for k in (2, 3)), np.nan, np.nan, *astuple(cost)]
    )


def show(table, epsilon, method, figures):
    forms = [".4f", ".4f", ".3f", "+.2%", ".1f", ".1f", ",.0f"]
    cells = ["" if np.isnan(figure) else format(figure, form) for figure, form in zip(figures, forms, strict=True)]
    print(f"| {table} | {epsilon} | {method} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer-runs", type=int, default=1, help="0 leaves the peers out, which saves an hour")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--beside", nargs="+", default=[], help="other checkouts of Stoa to run on the long table")
    given = parser.parse_args()

    def compare(table, epsilon):
        table.report("Stoa", epsilon, given.runs)
        if given.peer_runs:
            table.report("MST", epsilon, given.peer_runs)

    print(
        "| Table | ε | Method | 2-way | 3-way | AUC | Zeros | Seconds | CPU seconds | Peak MB |\n" + "|---" * 10 + "|"
    )
    with TemporaryDirectory() as folder:
        adult, bank, acs = (Table(name, Path(folder)) for name in ("adult", "bank", "acs"))
        if "speed" in given.parts:
            compare(adult, 1)
            hundred_columns(adult)
        if {"speed", "long"} & set(given.parts):
            ten_million_rows(adult, given.beside)
        if "quality" in given.parts:
            for table, epsilon in [(bank, 1), (acs, 1), (adult, 0.1), (adult, 10)]:
                compare(table, epsilon)
        if "aim" in given.parts and given.peer_runs:
            adult.report("AIM", 1, 1)


if __name__ == "__main__":
    main()
