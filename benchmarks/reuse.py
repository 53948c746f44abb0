"""Orders that rest on earlier orders' answers, beside fresh ones: python -m benchmarks.reuse"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import reuse_models, reuse_questions
from benchmarks.histories import in_tenths, prepared, released_rows
from benchmarks.labelled_tables import labelled, print_row
from benchmarks.listed_tables import CAP, Listed, as_declared
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.contract import Product
from tests.support.sharing import Shelf
from tests.support.table_measures import BINS, auc, k_way_error

RISING, WISHING_BUYERS = (0.5, 1, 2), 30


@dataclass(frozen=True)
class Case:
    product: Product
    table: str
    measure: str
    error: Callable[[Listed, Path], float]
    """Of the release in a folder."""
    options: dict = field(default_factory=dict)
    listed: Callable[[str, Path], Listed] = as_declared


def in_bins(rows, schema):
    columns = {}
    for each in schema.columns:
        if each.is_category:
            columns[each.name] = pd.Index(each.categories).get_indexer(rows[each.name].astype(object)) + 1
        else:
            low, high = schema.limits(each.name)
            bins = np.floor((rows[each.name].astype(float) - low) / (high - low) * BINS)
            columns[each.name] = bins.clip(0, BINS - 1).fillna(BINS).to_numpy(int)
    return pd.DataFrame(columns)


def three_way(table, release):
    return k_way_error(*(in_bins(rows, table.schema) for rows in (table.frame, released_rows(table, release))), 3)


def two_way_in_tenths(table, release):
    return k_way_error(*in_tenths(table.frame, released_rows(table, release), table.schema), 2)


CASES = [
    *(Case(SYNTHETIC_TABLE, f"tables/{name}", "3-way", three_way) for name in ("adult", "nursery", "blood")),
    *(
        Case(SYNTHETIC_TABLE, name, "2-way, in tenths", two_way_in_tenths, listed=prepared)
        for name in ("tables/cdnow", "histories/nafld-events")
    ),
]


def rising(case, runs, folder):
    table, figures = case.listed(case.table, folder), []
    for run in range(runs):
        shelf = Shelf(table.mapper, seed=run, people=table.people)
        for epsilon in RISING:
            shelf.order(case.product, epsilon, last := folder / f"{run} {epsilon}", **case.options)
        cost = shelf.charged / shelf.cost(RISING[-1]).units
        shelf.order(case.product, RISING[-1], fresh := folder / f"{run} fresh", fresh=True, **case.options)
        figures.append([cost, case.error(table, last), case.error(table, fresh)])
    cost, error, fresh_error = np.mean(figures, axis=0)
    shown = f"{cost:.2f}", case.measure, f"{error:.4f}", f"{fresh_error:.4f}", f"{error / fresh_error:.2f}"
    print_row(f"`{case.product.name}`", Path(case.table).name, *shown)


def wishing(folder):
    """Each column is one buyer's target, and the other buyers each want a pair of columns with the label."""
    adult = labelled("tables/adult", folder)
    table, schema = adult.train, adult.train.schema
    test, names = in_bins(Listed(table.name, schema, 0, adult.test).frame, schema), [f.name for f in schema.columns]
    pairs = combinations([name for name in names if name != adult.label], 2)
    wishes = [{"target": name} for name in names]
    wishes += [{"marginals": [[*pair, adult.label]]} for pair in islice(pairs, 0, None, 3)]
    shared, apart = (Shelf(table.mapper, seed=seed, people=table.people) for seed in range(2))

    def score(shelf, wish):
        with TemporaryDirectory() as out:
            shelf.order(SYNTHETIC_TABLE, 1, Path(out), fresh=shelf is apart, **wish)
            sides = in_bins(released_rows(table, Path(out)), schema), test
        label = wish.get("target", adult.label)
        return auc(*(side.assign(**{label: side[label] == test[label].mode()[0]}) for side in sides), label)

    scores = []
    for wish in wishes[:WISHING_BUYERS]:
        scores.append([score(shelf, wish) for shelf in (shared, apart)])
        print_row(wish, *(f"{each:.3f}" for each in scores[-1]))
    print(f"{len(scores)} orders took {shared.charged / shared.cost(CAP).units:.0%} of a cap of {CAP}.")
    losses = np.diff(scores)
    print(
        f"Their AUC was lower than a fresh order's by {losses.mean():.4f} on average, and {losses.max():.4f} at most."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Only these products or tables, such as cdnow, or wishes.")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    print("| Product | Data | Charged | Measure | In turn | Fresh | Ratio |\n" + "|---" * 7 + "|")
    for case in CASES:
        if not given.names or {case.product.name, Path(case.table).name} & set(given.names):
            with TemporaryDirectory() as folder:
                rising(case, given.runs, Path(folder))
    reuse_models.print_table(given.names)
    reuse_questions.print_table(given.names)
    if not given.names or "wishes" in given.names:
        with TemporaryDirectory() as folder:
            wishing(Path(folder))


if __name__ == "__main__":
    main()
