"""A released ranking beside the real information gains."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np

from mechanisms.products.attribute_ranking.classifiers import RANKING
from mechanisms.products.attribute_ranking.gains import by_class, label_tables, strength
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.shared.labels import features
from mechanisms.releases.fidelity import Figure, RawData, Report
from mechanisms.releases.manifest import read_manifest


def compare(real: RawData, release: Path) -> Report:
    schema, options = real.schema, RankingOptions.model_validate(read_manifest(release).options)
    queries = label_tables(schema, options.label)
    truth = {
        field.name: float(strength(by_class(query, schema, counts)))
        for field, query, counts in zip(features(schema, options.label), queries, real.sums(queries), strict=True)
    }
    claims, k = json.loads((release / RANKING).read_bytes()), options.top(len(truth))
    bar = sorted(truth.values())[-k]
    top = [truth[name] >= bar for name in list(claims["be_top_k"])[:k]]
    pairs = [
        truth[a] == truth[b] or (truth[a] > truth[b]) == (claims["be_larger"][a][b] > 0.5)
        for a, b in combinations(truth, 2)
    ]
    among = f"The share of the release's top {k} that are in the real top {k}."
    figures = [Figure(name="Top attributes right", value=float(np.mean(top)), explanation=among)]
    if pairs:
        ordered = "The share of pairs of attributes that it puts in the real order. Guessing gets half."
        figures.append(Figure(name="Pairs right", value=float(np.mean(pairs)), explanation=ordered))
    return Report(figures=figures)
