"""Joint releases of a table split among three owners, beside one node's, at ε=1: python -m benchmarks.joint"""

import argparse
import os
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from mechanisms.privacy.journal import MemoryJournal
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.running import make_release
from mechanisms.schema.model import Schema
from tests.support.cluster_measures import inertia_ratio_and_f, scaled
from tests.support.owners import LocalOwner, guarantee, release_jointly, stored
from tests.support.table_measures import binned, k_way_error, read_real, read_synthetic, split

OWNERS, EPSILON, K = 3, 1, 5


def read(name):
    folder = Path(os.environ["STOA_DATA_DIR"]) / "tables"
    schema = Schema.parse((folder / f"{name}.schema.json").read_bytes())
    return read_real(next(folder.glob(f"{name}.csv*")), schema), schema


def mappers(frame, schema, keys, parts, folder):
    """Equal parts, in the order of `keys`."""
    for rows in np.array_split(np.argsort(keys, kind="stable"), parts):
        frame.iloc[rows].to_csv(folder / "part.csv", index=False)
        yield stored(folder / "part.csv", schema, folder)


def release(product, options, parts, delta, out):
    paid, seed = guarantee(EPSILON, delta), secrets.randbits(63)
    if len(parts) > 1:
        release_jointly(product, options, [LocalOwner(part, paid) for part in parts], out, seed)
    else:
        make_release(product, product.options(**options), parts[0], paid, MemoryJournal(), seed, out, {})
    return out


def show(data, source, delta, figures):
    print(f"| {data} | {source} | {delta:g} | {np.mean(figures):.4f} | {max(figures):.4f} |", flush=True)


def tables(runs, delta, folder):
    frame, schema = read("adult")
    train = split(frame)[0]
    real, ages = binned(train, schema), train["age"].to_numpy(float)
    whole, thirds = (list(mappers(train, schema, ages, parts, folder)) for parts in (1, OWNERS))
    alone = {f"the {age} third alone": [part] for age, part in zip(("young", "middle", "old"), thirds, strict=True)}
    for source, parts in {"joint, split by age": thirds, "one node with all rows": whole, **alone}.items():
        errors = []
        for _ in range(1 if source in alone else runs):
            copy = read_synthetic(release(SYNTHETIC_TABLE, {}, parts, delta, folder / "out") / "data.csv")
            errors.append(k_way_error(real, binned(copy, schema), 3))
        show("adult, 3-way error", source, delta, errors)


def clusters(runs, delta, folder):
    frame, schema = read("magic")
    points = scaled(frame, schema)
    reference = KMeans(K, n_init=10, random_state=0).fit(points)
    splits = {
        "joint, split at random": (np.random.default_rng(0).random(len(frame)), OWNERS),
        f"joint, split by {schema.columns[0].name}": (points[:, 0], OWNERS),
        "one node with all rows": (points[:, 0], 1),
    }
    for source, (keys, count) in splits.items():
        parts, ratios = list(mappers(frame, schema, keys, count, folder)), []
        for _ in range(runs):
            centres = pd.read_csv(release(CLUSTERS, {"k": K}, parts, delta, folder / "out") / "clusters.csv")
            ratios.append(inertia_ratio_and_f(points, scaled(centres, schema), reference)[0])
        show(f"magic, inertia ratio at k={K}", source, delta, ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table-runs", type=int, default=5)
    parser.add_argument("--cluster-runs", type=int, default=50)
    parser.add_argument("--deltas", type=float, nargs="+", default=[1e-9, 0])
    given = parser.parse_args()
    print("| Data and measure | Release | δ | Mean | Worst |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for delta in given.deltas:
            clusters(given.cluster_runs, delta, Path(folder))
            tables(given.table_runs, delta, Path(folder))


if __name__ == "__main__":
    main()
