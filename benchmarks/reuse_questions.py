"""Statistics, regressions and clusters that build on earlier orders, for `benchmarks.reuse`."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from benchmarks.labelled_tables import print_row
from benchmarks.listed_tables import as_proposed
from benchmarks.regression import without_privacy
from benchmarks.reuse_models import last_releases
from benchmarks.statistics_coverage import exact
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.products.regression.product import REGRESSION
from mechanisms.products.statistics.product import STATISTICS

ORDERS = [(0.5, 1, 2), (0.05, 2), (1, 1.1), (1, 1.1, 1.2, 1.3, 1.4, 1.5)]
QUESTIONS = [
    ("tables/bank", {"measures": ["rows", "mean:balance"], "by": ["job"]}),
    ("as-found/gss-wages", {"measures": ["median:realrinc"], "by": ["age:2"]}),
    ("histories/nafld-events", {"measures": ["rows"], "by": ["days:500"]}),
    ("histories/survey-persons", {"measures": ["sum:Pweight", "p90:Pweight"], "by": ["PAge"]}),
]
MODELS = [
    ("tables/bank", {"label": "y", "features": "age,duration,housing,marital"}),
    ("histories/nafld-people", {"label": "bmi", "features": "age,male"}),
    ("histories/survey-persons", {"label": "PGender", "features": "PAge,per_num"}),
]
CLUSTERINGS = [
    ("tables/bank", {"k": 6, "columns": ["age", "day", "duration"]}),
    ("as-found/gss-wages", {"k": 4, "columns": ["year", "age", "prestg10"]}),
]


def beside(lines, truth):
    """Each error and width, and whether the interval holds. `lines` ends in an estimate and its interval."""
    estimate, low, high = lines.to_numpy()[:, -3:].astype(float).T
    return np.abs(estimate - truth), high - low, (low <= truth) & (truth <= high)


def statistics(table, options):
    truth = pd.Series(exact(table, options | {"where": {}}))

    def score(release):
        lines = pd.read_csv(release / "statistics.csv", dtype=str, keep_default_na=False)
        lines = lines.set_index(list(lines)[:-3]).reindex(truth.index)
        return beside(lines, truth.to_numpy())

    return score


def regression(table, options):
    truth = cache(lambda terms: without_privacy(table, options, terms)[0].params.to_numpy())

    def score(release):
        lines = pd.read_csv(release / "coefficients.csv")
        return beside(lines, truth(tuple(lines.term)))

    return score


def clusters(table, options):
    names = options["columns"]
    low, high = np.array([table.schema.limits(name) for name in names]).T
    points = table.frame[names].dropna().clip(low, high, axis=1) / (high - low)

    def score(release):
        centres, bars = (pd.read_csv(release / file)[names] / (high - low) for file in ("clusters.csv", "errors.csv"))
        return [cdist(points, centres, "sqeuclidean").min(axis=1).mean()], [bars.to_numpy().mean()], [np.nan]

    return score


def compared(product, scorer, cases, runs):
    """For each of `ORDERS`: error and width over a fresh order's, for the median cell of each case, and what holds."""
    found = []
    for table, options in cases:
        score, figures = scorer(table, options), {}
        for orders in dict.fromkeys([*ORDERS, *(each[-1:] for each in ORDERS)]):
            scores = [score(release) for release in last_releases(table, product, options, orders, runs)]
            figures[orders] = np.mean(np.array(scores, float), axis=0)
        ratios = [pd.DataFrame((figures[each] / figures[each[-1:]])[:2].T).median() for each in ORDERS]
        holds = [figures[each][2][~np.isnan(figures[each][0])].mean() for each in ORDERS]
        found.append(np.column_stack([ratios, holds]))
    return np.mean(found, axis=0)


def print_table(names, runs=12):
    products = [
        (STATISTICS, statistics, QUESTIONS),
        (REGRESSION, regression, MODELS),
        (CLUSTERS, clusters, CLUSTERINGS),
    ]
    if not (products := [each for each in products if not names or each[0].name in names]):
        return
    print()
    print_row("Product", *(", ".join(map(str, each)) for each in ORDERS))
    with TemporaryDirectory() as folder:
        listed = cache(lambda name: as_proposed(name, Path(folder)))
        for product, scorer, cases in products:
            figures = compared(product, scorer, [(listed(name), options) for name, options in cases], runs)
            cells = (
                f"{error:.2f}, {width:.2f}" + f", {held:.0%}" * (held >= 0) for error, width, held in figures.tolist()
            )
            print_row(f"`{product.name}`", *cells)
