"""Test accuracy and fit time of `decision-tree` at δ=0, beside its peers: python -m benchmarks.trees"""

import argparse
import os
import time
import warnings
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from diffprivlib.models import DecisionTreeClassifier as PeerTree
from sklearn.tree import DecisionTreeClassifier

from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.measuring import HEAD_COUNT_SHARE
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.tree_counts import Conjunctions, LeafCounts
from mechanisms.products.decision_tree import candidates, growing, mcmc
from mechanisms.products.decision_tree.estimating import Counts
from mechanisms.products.decision_tree.model import build_tree
from mechanisms.products.shared.labels import classes_of, features, label_axis
from mechanisms.schema.model import Schema
from mechanisms.storage.store import open_partition
from tests.support.table_measures import read_real, split

CASES = [("adult", "income", ("0.01", "0.1", "1")), ("mushroom", "class", ("0.1",)), ("nursery", "class", ("0.1",))]
CLAIM_DEPTH, CLAIM_SPLITS, CLAIM_LEAF_SHARE = 3, 100, 0.15


class Case:
    """Each method fits, and returns a function that predicts the test rows."""

    def __init__(self, name, label, folder):
        data = Path(os.environ["STOA_DATA_DIR"]) / "tables"
        self.schema = schema = Schema.parse((data / f"{name}.schema.json").read_bytes())
        self.label, self.classes, stored = label, len(classes_of(schema[label])), []
        for part, frame in zip(("train", "test"), split(read_real(data / f"{name}.csv.gz", schema)), strict=True):
            frame.to_csv(folder / f"{part}.csv", index=False)
            stored += ingest(folder / f"{part}.csv", schema, folder / part).partitions
        self.stored = stored[:1]
        self.train, test = (open_partition(schema, partial(path.open, "rb")) for path in stored)
        self.columns, self.test = (
            {f.name: self._values(rows, f) for f in schema.columns} for rows in (self.train, test)
        )
        self.one_hot, self.test_one_hot = self._one_hot(self.columns), self._one_hot(self.test)

    def _values(self, rows, field):
        return rows.codes(field.name) if field.is_category else rows.numbers(field.name)

    def _one_hot(self, columns):
        parts = [
            np.eye(len(field.categories) + 1)[columns[field.name]]
            if field.is_category
            else np.interp(columns[field.name], self.schema.limits(field.name), (0, 1))
            for field in features(self.schema, self.label)
        ]
        return np.column_stack(parts).astype(np.float32)

    def _paid(self, epsilon):
        budget = Terms(0).cost(Decimal(epsilon)).share(1 - HEAD_COUNT_SHARE)
        return Curator(ThreadMapper.over_files(self.schema, self.stored), budget, MemoryJournal()), budget

    def _predictor(self, tree):
        return partial(tree.predict, self.test, len(self.test[self.label]))

    def stoa(self, epsilon):
        curator, budget = self._paid(epsilon)
        return self._predictor(growing.grow(curator, self.schema, budget, self.label, None, None))

    def diffprivlib(self, epsilon):
        peer = PeerTree(epsilon=float(epsilon), bounds=(0, 1), classes=np.arange(self.classes))
        return partial(peer.fit(self.one_hot, self.columns[self.label]).predict, self.test_one_hot)

    def scikit_learn(self, epsilon):
        tree = DecisionTreeClassifier(max_depth=6).fit(self.one_hot, self.columns[self.label])
        return partial(tree.predict, self.test_one_hot)

    def on_public_cuts(self, epsilon, embedding, exact):
        """The same splits, prior and budget for each embedding. The chain is not private, and is here to compare."""
        curator, budget = self._paid(epsilon)
        columns = [candidates.public_splits(self.schema, field) for field in features(self.schema, self.label)]
        space, prior = candidates.tree_space(columns, label_axis(self.schema, self.label), self.classes, CLAIM_SPLITS)
        for_leaves, left = budget.split(CLAIM_LEAF_SHARE, 1 - CLAIM_LEAF_SHARE)
        layers, shape = growing.Plan(CLAIM_DEPTH, embedding).layers, ()
        if exact:
            for (top, height), share in zip(layers, left.split(*[1] * len(layers)), strict=True):
                shape = curator.choose_tree(Conjunctions(space, shape, top, height), prior, share)
        else:
            scale = len(layers) / float(left.amount)
            shape = mcmc.search(self.train, space, prior, scale, CLAIM_DEPTH, embedding, np.random.default_rng())
        counts = curator.measure(LeafCounts(space, shape), for_leaves)
        return self._predictor(build_tree(self.schema, space, shape, Counts(counts.values, counts.noise.deviation)))

    def score(self, fit, runs):
        fit()  # loads the sampler and the compiled loops, as a running worker has
        results = []
        for _ in range(runs):
            start = time.perf_counter()
            predict = fit()
            results.append([time.perf_counter() - start, np.mean(predict() == self.test[self.label])])
        return "{1:.3f}, {0:.2f} s".format(*pd.DataFrame(results).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore")
    print("| Table | ε | Stoa | diffprivlib | scikit-learn, depth 6, no privacy |\n|---|---|---|---|---|")
    for name, label, epsilons in CASES:
        with TemporaryDirectory() as folder:
            case = Case(name, label, Path(folder))
            for epsilon in epsilons:
                methods = (case.stoa, case.diffprivlib, case.scikit_learn)
                cells = [case.score(partial(method, epsilon), runs) for method in methods]
                print(f"| {name} | {epsilon} | {' | '.join(cells)} |", flush=True)
            if name == "adult":
                by_embedding = [
                    [case.score(partial(case.on_public_cuts, "0.1", levels, exact), runs) for exact in (True, False)]
                    for levels in range(1, CLAIM_DEPTH + 1)
                ]
    print("\n| Embedding | Exact | MCMC |\n|---|---|---|")
    for levels, cells in enumerate(by_embedding, start=1):
        print(f"| {levels} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
