"""Accuracy and calibration of `attribute-ranking`, on both halves of the real tables: python -m benchmarks.ranking"""

import argparse
import json
from decimal import Decimal
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import mutual_info_score

from benchmarks.labelled_tables import LABELS, halves, labelled, print_row, title
from mechanisms.products.attribute_ranking.gains import by_class, label_tables
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.deriving import derive_release
from tests.support.ranking_measures import calibration_error

K = 5
TABLES = [name for name in LABELS if name != "histories/nafld-labs"]  # which has only two attributes
ORDERS = [("0.05", 1e-9), ("0.05", 0), ("0.25", 1e-9), ("1", 1e-9)]


def true_gains(table):
    schema, queries = table.train.schema, label_tables(table.train.schema, table.label)
    return {
        query.axes[0].column: round(mutual_info_score(None, None, contingency=by_class(query, schema, counts)), 12)
        for query, counts in zip(queries, table.train.mapper.sums(queries), strict=True)
    }


def claims(ranking, gains):
    """BL's and BTK's claims as rows of (probability, truth), and the share of the top K found. Ties make no claim."""
    bar, pairs = sorted(gains.values())[-K], [(a, b) for a, b in combinations(gains, 2) if gains[a] != gains[b]]
    larger = [(ranking["be_larger"][a][b], gains[a] > gains[b]) for a, b in pairs]
    tied_at_bar = sum(gain >= bar for gain in gains.values()) > K
    top = [(ranking["be_top_k"][a], gains[a] >= bar) for a in gains if gains[a] != bar or not tied_at_bar]
    return larger, top, np.mean([gains[a] >= bar for a in list(ranking["be_top_k"])[:K]])


def figures(results):
    larger, top = ([claim for result in results for claim in result[part]] for part in (0, 1))
    right = np.mean([(chance > 0.5) == truth for chance, truth in larger])
    return right, np.mean([result[2] for result in results]), calibration_error(larger), calibration_error(top)


def direct(table, epsilon, delta, folder):
    table.train.release(ATTRIBUTE_RANKING, {"label": table.label}, folder / "ranking", epsilon, delta)


def derived(table, epsilon, delta, folder):
    table.train.release(SYNTHETIC_TABLE, {}, folder / "table", epsilon, delta)
    derive_release(ATTRIBUTE_RANKING, RankingOptions(label=table.label), folder / "table", 0, folder / "ranking", {})


def score(way, table, order, runs):
    gains, results = true_gains(table), []
    for _ in range(runs):
        with TemporaryDirectory() as folder:
            way(table, *order, Path(folder))
            results.append(claims(json.loads(Path(folder, "ranking/ranking.json").read_bytes()), gains))
    return results


def report(half, name, order, found):
    print_row(half, name, order[0], f"{order[1]:g}", *map(format, found, (".1%", ".0%", ".3f", ".3f")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, help=", ".join(TABLES))
    parser.add_argument("--epsilon", type=Decimal, help="By default, several from 0.05 to 1.")
    parser.add_argument("--delta", type=float, default=1e-9, help="With --epsilon.")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--derived", action="store_true", help="Rank from a synthetic table bought without a target.")
    given = parser.parse_args()
    way, orders = derived if given.derived else direct, [(given.epsilon, given.delta)] if given.epsilon else ORDERS
    print_row("Half", "Table", "ε", "δ", "Pairs right", "Top five found", "BL calibration error", "BTK's")
    print("|---" * 8 + "|")
    for half, names in halves(given.tables).items():
        results = {order: [] for order in orders}
        for name in names:
            with TemporaryDirectory() as folder:
                table = labelled(name, Path(folder))
                for order in orders:
                    results[order].append(score(way, table, order, given.runs))
                    report(half, title(name), order, figures(results[order][-1]))
        for order, tables in results.items():
            report(half, "mean", order, np.mean([figures(runs) for runs in tables], axis=0))
            report(half, "pooled", order, figures([run for runs in tables for run in runs]))


if __name__ == "__main__":
    main()
