"""Test accuracy of `decision-tree` at δ=0, on both halves of the real tables: python -m benchmarks.trees"""

import argparse
import time
import warnings
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from diffprivlib.models import DecisionTreeClassifier as PeerTree
from sklearn.tree import DecisionTreeClassifier

from benchmarks.labelled_tables import LABELS, halves, labelled, print_row, title
from mechanisms.listing.measuring import HEAD_COUNT_SHARE
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.tree_counts import Conjunctions, LeafCounts
from mechanisms.products.decision_tree import candidates, growing, mcmc
from mechanisms.products.decision_tree.estimating import Counts
from mechanisms.products.decision_tree.model import build_tree
from mechanisms.products.shared.labels import classes_of, features, label_axis
from mechanisms.storage.store import open_partition

PEER_CASES = {"adult": ("0.01", "0.1", "1"), "mushroom": ("0.1",), "nursery": ("0.1",)}
CLAIM_DEPTH, CLAIM_SPLITS, CLAIM_LEAF_SHARE = 3, 100, 0.15


class Case:
    """Each method fits, and returns a function that predicts the test rows."""

    def __init__(self, name, folder):
        table = labelled(name, folder)
        self.schema, self.label, self.mapper = table.train.schema, table.label, table.train.mapper
        self.classes, self.train = len(classes_of(self.schema[self.label])), self._opened(table.train.partitions)
        columns, self.labels = self._with_a_class(self.train)
        self.test, self.test_labels = self._with_a_class(self._opened(table.test))
        self.one_hot, self.test_one_hot = self._one_hot(columns), self._one_hot(self.test)

    def _opened(self, partitions):
        (path,) = partitions
        return open_partition(self.schema, partial(path.open, "rb"))

    def _with_a_class(self, rows):
        """The columns and the classes of those rows."""
        labels = label_axis(self.schema, self.label).cells(rows)
        kept = labels < self.classes
        columns = {f.name: rows.codes(f.name) if f.is_category else rows.numbers(f.name) for f in self.schema.columns}
        return {name: values[kept] for name, values in columns.items()}, labels[kept]

    def _one_hot(self, columns):
        parts = [
            np.eye(len(field.categories) + 1, dtype=np.float32)[columns[field.name]]
            if field.is_category
            else np.interp(columns[field.name], self.schema.limits(field.name), (0, 1))
            for field in features(self.schema, self.label)
        ]
        return np.column_stack(parts).astype(np.float32)

    def _paid(self, epsilon):
        budget = Terms(0).cost(Decimal(epsilon)).share(1 - HEAD_COUNT_SHARE)
        return Curator(self.mapper, budget, MemoryJournal()), budget

    def _predictor(self, tree):
        return partial(tree.predict, self.test, len(self.test_labels))

    def stoa(self, epsilon):
        curator, budget = self._paid(epsilon)
        return self._predictor(growing.grow(curator, budget, budget, self.label, None, None).tree())

    def diffprivlib(self, epsilon):
        peer = PeerTree(epsilon=float(epsilon), bounds=(0, 1), classes=np.arange(self.classes))
        return partial(peer.fit(self.one_hot, self.labels).predict, self.test_one_hot)

    def scikit_learn(self, epsilon):
        tree = DecisionTreeClassifier(max_depth=6).fit(self.one_hot, self.labels)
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
        """The mean accuracy and seconds."""
        results = []
        for _ in range(runs):
            start = time.perf_counter()
            predict = fit()
            seconds = time.perf_counter() - start
            results.append([np.mean(predict() == self.test_labels), seconds])
        return np.mean(results, axis=0)

    def timed(self, fit, runs):
        fit()  # loads the sampler and the compiled loops, as a running worker has
        return "{:.3f}, {:.2f} s".format(*self.score(fit, runs))


def by_halves(names, runs, folder):
    print("| Half | Table | Commonest class | ε = 0.1 | ε = 1 | No privacy |\n|---|---|---|---|---|---|")
    for half, tables in halves(names).items():
        rows = []
        for name in tables:
            case = Case(name, folder)
            commonest = np.mean(case.test_labels == np.bincount(case.labels).argmax())
            private = [case.score(partial(case.stoa, epsilon), runs)[0] for epsilon in ("0.1", "1")]
            rows.append([commonest, *private, case.score(partial(case.scikit_learn, None), 1)[0]])
            print_row(half, title(name), *(f"{figure:.3f}" for figure in rows[-1]))
        print_row(half, "mean", *(f"{figure:.3f}" for figure in np.mean(rows, axis=0)))


def beside_peers(runs, folder):
    print("| Table | ε | Stoa | diffprivlib | scikit-learn, depth 6, no privacy |\n|---|---|---|---|---|")
    cases = {name: Case(f"tables/{name}", folder) for name in PEER_CASES}
    for name, case in cases.items():
        for epsilon in PEER_CASES[name]:
            methods = (case.stoa, case.diffprivlib, case.scikit_learn)
            print_row(name, epsilon, *(case.timed(partial(method, epsilon), runs) for method in methods))
    print("\n| Embedding | Exact | MCMC |\n|---|---|---|")
    for levels in range(1, CLAIM_DEPTH + 1):
        fits = (partial(cases["adult"].on_public_cuts, "0.1", levels, exact) for exact in (True, False))
        print_row(levels, *(cases["adult"].timed(fit, runs) for fit in fits))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(LABELS), help=", ".join(LABELS))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--peers", action="store_true", help="Compare with diffprivlib and the Markov chain instead.")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        if given.peers:
            beside_peers(given.runs, Path(folder))
        else:
            by_halves(given.tables, given.runs, Path(folder))


if __name__ == "__main__":
    main()
