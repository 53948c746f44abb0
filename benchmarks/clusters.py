"""`clusters` beside diffprivlib, plain MapReduce DP k-means and scikit-learn, at δ=0: python -m benchmarks.clusters

With `--speed`, it runs only Stoa and scikit-learn, on the million rows.
"""

import argparse
import os
import time
import warnings
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from diffprivlib.models import KMeans as PeerKMeans
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin

from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.measuring import HEAD_COUNT_SHARE
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.clusters.options import ClusterOptions
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.schema.model import Schema
from tests.support.cluster_measures import inertia_ratio_and_f, scaled

PLAIN_ROUNDS = 5


def stoa(stored, points, k, epsilon):
    """From stored partitions, so the time covers decoding them. The listing's share of ε is left unspent."""
    schema, partitions = stored
    budget = Terms(0).cost(Decimal(epsilon)).share(1 - HEAD_COUNT_SHARE)
    curator = Curator(ThreadMapper.over_files(schema, partitions), budget, MemoryJournal())
    return CLUSTERS.fit(curator, schema, budget, ClusterOptions(k=k), np.random.default_rng()).centres


def diffprivlib(stored, points, k, epsilon):
    return PeerKMeans(k, epsilon=float(epsilon), bounds=(0, 1)).fit(points).cluster_centers_


def plain(stored, points, k, epsilon):
    """A random start, Laplace noise on sums over the whole range, and half of what is left for each round."""
    rng, width = np.random.default_rng(), points.shape[1]
    centres = rng.random((k, width))
    for number in range(1, PLAIN_ROUNDS + 1):
        members = pairwise_distances_argmin(points, centres)
        exact = np.column_stack([np.bincount(members, column, k) for column in (*points.T, None)])
        noisy = exact + rng.laplace(0, (width + 1) * 2**number / float(epsilon), exact.shape)
        centres = np.clip(noisy[:, :-1] / np.maximum(noisy[:, -1:], 1), 0, 1)
    return centres


def scikit_learn(stored, points, k, epsilon):
    """With no privacy, one start, and the points already in memory."""
    return KMeans(k, n_init=1).fit(points).cluster_centers_


METHODS = {"Stoa": stoa, "diffprivlib": diffprivlib, "Plain form": plain, "scikit-learn": scikit_learn}


def compare(name, frame, schema, k, epsilons, runs, methods):
    points = scaled(frame, schema)
    reference = KMeans(k, n_init=10, random_state=0).fit(points)
    with TemporaryDirectory() as folder:
        frame.to_parquet(Path(folder) / "table")
        stored = schema, ingest(Path(folder) / "table", schema, Path(folder)).partitions
        stoa(stored, points, k, 1)  # loads the sampler and the compiled loops, as a running worker has
        for epsilon in epsilons:
            cells = []
            for method in methods.values():
                results = []
                for _ in range(runs):
                    start = time.process_time()
                    centres = method(stored, points, k, epsilon)
                    seconds = time.process_time() - start
                    results.append([*inertia_ratio_and_f(points, centres, reference), seconds])
                cells.append("{:.3f}, {:.2f}, {:.2f} s".format(*np.mean(results, axis=0)))
            print(f"| {name}, k={k} | {epsilon} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--blob-runs", type=int, default=3)
    parser.add_argument("--speed", action="store_true")
    given, folder = parser.parse_args(), Path(os.environ["STOA_DATA_DIR"]) / "tables"
    warnings.simplefilter("ignore")
    methods = {name: METHODS[name] for name in (("Stoa", "scikit-learn") if given.speed else METHODS)}
    print("Each cell has the ratio, F and the CPU time.\n")
    print(f"| Data | ε | {' | '.join(methods)} |\n|---|---|{'---|' * len(methods)}")
    for name, k in () if given.speed else (("blood", 2), ("magic", 2), ("magic", 5)):
        schema = Schema.parse((folder / f"{name}.schema.json").read_bytes())
        compare(name, pd.read_csv(next(folder.glob(f"{name}.csv*"))), schema, k, ("0.1", "1"), given.runs, methods)
    blobs = pd.DataFrame(make_blobs(1_000_000, 10, centers=10, random_state=0)[0]).add_prefix("x").clip(-15, 15)
    fields = [{"name": name, "type": "number", "constraints": {"minimum": -15, "maximum": 15}} for name in blobs]
    compare("a million blob rows", blobs, Schema.parse({"fields": fields}), 10, ("1",), given.blob_runs, methods)


if __name__ == "__main__":
    main()
