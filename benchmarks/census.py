"""NIST's k-marginal score and impossible rows, on its census excerpt: python -m benchmarks.census"""

import argparse
import json
import os
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.listed_tables import data_file, listed
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.schema.model import Schema

NAME = "tables/acs"
DENSITY = {"name": "DENSITY", "type": "number", "constraints": {"minimum": 16.3, "maximum": 52_864.7}}
DENSITY_CUTS = [150, *np.geomspace(10, 52_864.7 + 500, 21)[8:-1]]
PERCENTILE_BINS, TOP_POVERTY_RATIO = 20, 501


def codes(first, last):
    return [str(code) for code in range(first, last + 1)]


def rule(given, then):
    return {"if": given, "then": then}


# NIST's checks on these columns, as a provider would declare them. Its check on incomes above $3M can never apply.
AGE_RULES = [
    rule({"AGEP": {"maximum": 14}}, dict.fromkeys(["DVET", "MSP", "PINCP", "PINCP_DECILE", "INDP_CAT"])),
    rule({"AGEP": {"maximum": 14}}, {"EDU": [None, *codes(1, 11)]}),
    rule({"AGEP": {"maximum": 4}}, {"DPHY": None, "DREM": None, "EDU": [None, *codes(1, 4)]}),
    rule({"AGEP": {"maximum": 2}}, {"EDU": None}),
    rule(
        {"AGEP": {"minimum": 16}},
        {"MSP": codes(1, 6), "PINCP": {"minimum": -9000}, "PINCP_DECILE": codes(0, 9), "EDU": codes(1, 12)}
        | {"DPHY": codes(1, 2), "DREM": codes(1, 2)},
    ),
]
HOUSING_RULES = [
    *(rule({"NOC": {"minimum": size}, "NPF": {"minimum": 2}}, {"NPF": {"minimum": size + 1}}) for size in range(2, 20)),
    rule({"HOUSING_TYPE": codes(2, 3)}, {"NOC": None, "NPF": None, "OWN_RENT": [None, "0"]}),
    rule({"HOUSING_TYPE": "1"}, {"OWN_RENT": [None, *codes(1, 2)], "NOC": {"minimum": 0}}),
]


def census(folder, rules=()):
    declared = json.loads(Path(os.environ["STOA_DATA_DIR"], f"{NAME}.schema.json").read_text())
    schema = declared | {"fields": [*declared["fields"], DENSITY]} | ({"rules": list(rules)} if rules else {})
    return listed(NAME, data_file(NAME), Schema.parse(schema), folder)


def real_rows(schema):
    return pd.read_csv(data_file(NAME), dtype=str, na_values=["N"])[[field.name for field in schema.columns]]


def bought_rows(table, epsilon=1):
    lines = table.buy(SYNTHETIC_TABLE, {}, "data.csv", epsilon)
    rows = pd.DataFrame(lines, columns=[field.name for field in table.schema.fields])
    return rows.where(rows != "")


def k_marginal(real, copy):
    """1000 × (1 − the mean total-variation distance over all pairs of columns, each crossed with PUMA)."""
    both = pd.concat([real, copy], ignore_index=True)
    cells = {name: pd.factorize(_bins(both[name], real[name]), use_na_sentinel=False)[0] for name in real}
    weights = np.r_[np.full(len(real), 1 / len(real)), np.full(len(copy), -1 / len(copy))]
    place, distances = cells.pop("PUMA"), []
    for first, second in combinations(cells.values(), 2):
        crossed = (place * (first.max() + 1) + first) * (second.max() + 1) + second
        distances.append(np.abs(np.bincount(crossed, weights)).sum() / 2)
    return 1000 * (1 - float(np.mean(distances)))


def _bins(values, real):
    if values.name == "DENSITY":
        return np.searchsorted(DENSITY_CUTS, values.astype(float))
    if values.name not in ("AGEP", "PINCP", "POVPIP"):
        return values.to_numpy()
    numbers, real = np.trunc(values.astype(float)), np.trunc(real.dropna().astype(float))
    apart = (real == TOP_POVERTY_RATIO) & (values.name == "POVPIP")
    ranks = np.minimum(real[~apart].rank(pct=True) * PERCENTILE_BINS // 1, PERCENTILE_BINS - 1)
    tops = real[~apart].groupby(ranks).max().to_numpy()
    return np.where(numbers.isna(), -1, np.searchsorted(tops if apart.any() else tops[:-1], numbers))


def breaking(rows, rules):
    """Whether each row breaks any of the rules. It reads them apart from the product's own code."""
    return np.any([_meets(rows, each["if"]) & ~_meets(rows, each["then"]) for each in rules], axis=0)


def _meets(rows, condition):
    met = np.ones(len(rows), bool)
    for name, wanted in condition.items():
        if isinstance(wanted, dict):
            met &= rows[name].astype(float).between(wanted.get("minimum", -np.inf), wanted.get("maximum", np.inf))
        else:
            values = wanted if isinstance(wanted, list) else [wanted]
            met &= rows[name].isin(values) | (rows[name].isna() & (None in values))
    return np.asarray(met)


def figures(real, copy):
    """The score, and the rows that break any rule, an age rule and a housing rule."""
    age, housing = breaking(copy, AGE_RULES), breaking(copy, HOUSING_RULES)
    return k_marginal(real, copy), int((age | housing).sum()), int(age.sum()), int(housing.sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--epsilon", default="1")
    parser.add_argument("--rules", nargs="+", choices=["none", "declared"], default=["none", "declared"])
    given = parser.parse_args()
    print("| Rules | k-marginal | Impossible rows | By age | By housing | CPU seconds |\n" + "|---" * 6 + "|")
    for rules in given.rules:
        with TemporaryDirectory() as folder:
            table, runs = census(folder, AGE_RULES + HOUSING_RULES if rules == "declared" else ()), []
            real = real_rows(table.schema)
            for _ in range(given.runs):
                start = time.process_time()
                copy = bought_rows(table, given.epsilon)
                seconds = time.process_time() - start
                runs.append([*figures(real, copy), seconds])
        cells = map(format, np.mean(runs, axis=0), [".1f", ",.0f", ",.0f", ",.0f", ".1f"])
        print(f"| {rules} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
