"""Trees, rankings, mobility and caches that build on earlier orders, for `benchmarks.reuse`."""

import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import ranking
from benchmarks.labelled_tables import LABELS, halves, labelled, print_row
from benchmarks.listed_tables import listed
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.decision_tree.product import DECISION_TREE
from mechanisms.products.lbs_cache.product import LBS_CACHE
from mechanisms.products.shared.labels import label_axis
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY
from mechanisms.schema.model import Schema
from mechanisms.storage.store import open_partition
from tests.support import mobility_measures
from tests.support.sharing import Shelf

ORDERS = [(2,), (0.5, 1, 2), (0.05, 2), (1,), (1.1,), (1, 1.1)]
HELD_OUT = halves(LABELS)["held out"]


def last_releases(table, product, options, orders, runs):
    """For each run, the folder of the last of these orders."""
    unwritten = replace(product, write=lambda *_: None)
    for seed in range(runs):
        shelf = Shelf(table.mapper, seed=seed, people=table.people)
        with TemporaryDirectory() as out:
            for epsilon in orders:
                shelf.order(product if epsilon == orders[-1] else unwritten, epsilon, Path(out), **options)
            yield Path(out)


def trees(runs, folder):
    def wrong(table, orders):
        rows = open_partition(table.train.schema, partial(table.test[0].open, "rb"))
        truth = label_axis(rows.schema, table.label).cells(rows)
        made = map(Tree.load, last_releases(table.train, DECISION_TREE, {"label": table.label}, orders, runs))
        return np.mean([np.mean((tree.predict_rows(rows) != truth)[truth < len(tree.classes)]) for tree in made])

    tables = [labelled(name, folder) for name in HELD_OUT]
    report(["Tree: test rows wrong"], lambda orders: [np.mean([wrong(table, orders) for table in tables])])


def rankings(runs, folder):
    tables = [(table := labelled(name, folder), ranking.true_gains(table)) for name in HELD_OUT]

    def figures(orders):
        results = [
            ranking.claims(json.loads((out / "ranking.json").read_bytes()), gains)
            for table, gains in tables
            for out in last_releases(table.train, ATTRIBUTE_RANKING, {"label": table.label}, orders, runs)
        ]
        right, _, calibration, _ = ranking.figures(results)
        return 1 - right, calibration

    report(["Ranking: pairs wrong", "Ranking: calibration error"], figures)


def bay_area(folder):
    data = Path(os.environ["STOA_DATA_DIR"], "mobility")
    file, schema = data / "bay-area.csv.gz", Schema.parse((data / "bay-area.schema.json").read_bytes())
    return listed("bay-area", file, schema, folder), mobility_measures.read_real(file, schema)


def mobility(runs, folder):
    table, real = bay_area(folder)

    def figures(method, orders):
        made = last_releases(table, SYNTHETIC_MOBILITY, {"people": 3000, "days": 30, "method": method}, orders, runs)
        copies = (mobility_measures.read_release(out, table.schema) for out in made)
        found = [mobility_measures.figures(real, copy, table.schema) for copy in copies]
        return np.mean([(each["hourly distance"], each["time-of-day error"]) for each in found], axis=0)

    for method in ("routines", "dp-where"):
        report([f"`{method}`: hourly distance", f"`{method}`: time-of-day error"], partial(figures, method))


def caches(runs, folder):
    table, _ = bay_area(folder)

    def figures(orders):
        reports = (
            LBS_CACHE.compare_with_raw(table.mapper, out) for out in last_releases(table, LBS_CACHE, {}, orders, runs)
        )
        covered, error, _ = np.mean([[figure.value for figure in each.figures] for each in reports], axis=0)
        return 1 - covered, error

    report(["Cache: demand missed", "Cache: error in people"], figures)


def report(names, figures):
    for name, row in zip(names, np.transpose([figures(orders) for orders in ORDERS]), strict=True):
        print_row(name, *(f"{figure:#.3g}" for figure in row))


PARTS = {
    "decision-tree": partial(trees, 4),
    "attribute-ranking": partial(rankings, 12),
    "synthetic-mobility": partial(mobility, 16),
    "lbs-cache": partial(caches, 20),
}


def print_table(names):
    """Of the products among `names`, or of all if there are none."""
    if parts := [part for name, part in PARTS.items() if not names or name in names]:
        print("\n| ε of the orders, in turn |", *(f"{', '.join(map(str, orders))} |" for orders in ORDERS))
        print("|---" * (len(ORDERS) + 1) + "|")
    for part in parts:
        with TemporaryDirectory() as folder:
            part(Path(folder))
