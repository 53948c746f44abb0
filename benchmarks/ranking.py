"""Accuracy and calibration of `attribute-ranking`, at δ=0: python -m benchmarks.ranking"""

import argparse
import json
import os
from decimal import Decimal
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import mutual_info_score

from mechanisms.privacy.budget import Terms
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.running import derive_release
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support.ranking_measures import calibration_error
from tests.support.table_measures import read_real, split

LABELS = {"adult": "income", "bank": "y", "mushroom": "class"}
K = 5


def true_gains(frame, schema, label):
    gains = {}
    for field in schema.columns:
        values = frame[field.name]
        if not field.is_category:
            low, high = schema.limits(field.name)
            values = np.floor((values.astype(float) - low) * 10 / (high - low)).clip(0, 9)
        if field.name != label:
            gains[field.name] = mutual_info_score(values.factorize()[0], frame[label].factorize()[0])
    return gains


def claims(ranking, gains):
    """BL's and BTK's claims as rows of (probability, truth), and the share of the top K that BTK found."""
    top = sorted(gains, key=gains.get)[-K:]
    larger = [(ranking["be_larger"][a][b], gains[a] > gains[b]) for a, b in combinations(gains, 2)]
    found = sorted(gains, key=ranking["be_top_k"].get)[-K:]
    return larger, [(ranking["be_top_k"][a], a in top) for a in gains], len({*top} & {*found}) / K


def report(title, results):
    larger, top = ([claim for result in results for claim in result[part]] for part in (0, 1))
    right, found = np.mean([(chance > 0.5) == truth for chance, truth in larger]), np.mean([r[2] for r in results])
    errors = f"{calibration_error(larger):.3f} | {calibration_error(top):.3f}"
    print(f"| {title} | {right:.1%} | {found:.1%} | {errors} |", flush=True)


def direct(file, schema, label, epsilon, folder):
    run_trial(ATTRIBUTE_RANKING, file, schema, epsilon, Terms(0), {"label": label}, folder / "ranking")


def derived(file, schema, label, epsilon, folder):
    run_trial(SYNTHETIC_TABLE, file, schema, epsilon, Terms(0), {}, folder / "table")
    derive_release(ATTRIBUTE_RANKING, RankingOptions(label=label), folder / "table", 0, folder / "ranking", {})


def score(way, name, epsilon, runs):
    tables = Path(os.environ["STOA_DATA_DIR"]) / "tables"
    schema = Schema.parse((tables / f"{name}.schema.json").read_bytes())
    train, _ = split(read_real(tables / f"{name}.csv.gz", schema))
    gains = true_gains(train, schema, LABELS[name])
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        train.to_csv(folder / "train.csv", index=False)
        for _ in range(runs):
            way(folder / "train.csv", schema, LABELS[name], epsilon, folder)
            yield claims(json.loads((folder / "ranking/ranking.json").read_bytes()), gains)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epsilon", type=Decimal, default=Decimal("0.05"))
    parser.add_argument("--runs", type=int, default=20)
    given = parser.parse_args()
    print("| Way | Table | Pairs right | Top five found | BL calibration error | BTK's |\n|---|---|---|---|---|---|")
    for way in (direct, derived):
        pooled = []
        for name in LABELS:
            results = list(score(way, name, given.epsilon, given.runs))
            report(f"{way.__name__} | {name}", results)
            pooled += results
        report(f"{way.__name__} | pooled", pooled)


if __name__ == "__main__":
    main()
