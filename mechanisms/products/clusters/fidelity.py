"""Released clusters beside k-means with no noise, on a sample of the real rows."""

from pathlib import Path

import numpy as np

from mechanisms.products.clusters.options import ClusterOptions
from mechanisms.products.clusters.space import Space, weighted_points
from mechanisms.releases.fidelity import Figure, RawData, Report, misplaced
from mechanisms.releases.manifest import read_manifest
from mechanisms.storage.partition import Partition

_SAMPLE = 20_000


def compare(real: RawData, release: Path) -> Report:
    # Here, since loading scikit-learn would add a quarter to the start of every process.
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances_argmin_min

    columns = ClusterOptions.model_validate(read_manifest(release).options).chosen(real.schema)
    space = Space.of(real.schema, columns)
    with (release / "clusters.csv").open(encoding="utf-8") as file:
        released = np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2)
    centres = (released[:, :-1] - space.low) / np.where(space.span > 0, space.span, 1) * space.sides
    sample = np.empty((0, len(columns) + 2))
    for rows in real.each(lambda partition: _drawn(partition, columns)):
        sample = np.vstack([sample, rows])
        sample = sample[np.argsort(sample[:, 0])[:_SAMPLE]]
    weights, points = sample[:, 1], np.ma.masked_invalid(sample[:, 2:])
    filled = np.where(points.mask, points.mean(axis=0).filled(0), points.data)
    nearest, distances = pairwise_distances_argmin_min(filled, centres)
    error = misplaced(np.bincount(nearest, weights, len(centres)), released[:, -1])
    meaning = f"The share of people counted in the wrong cluster, on at most {_SAMPLE:,} rows."
    figures = [Figure(name="Size error", value=error, explanation=meaning)]
    if len(np.unique(filled, axis=0)) > len(centres):
        best = KMeans(len(centres), n_init=3, random_state=0).fit(filled, sample_weight=weights)
        meaning = "Squared distances to the nearest centre, over those of k-means with no noise. 1 is as good."
        ratio = weights @ distances**2 / best.inertia_
        figures.insert(0, Figure(name="Inertia ratio", value=ratio, explanation=meaning, is_share=False))
    return Report(figures=figures)


def _drawn(partition: Partition, columns: tuple[str, ...]) -> np.ndarray:
    """Rows of a lot, a weight and a point."""
    points, weights = weighted_points(partition, columns)
    lots = np.random.default_rng(partition.rows).random(len(weights))
    kept = np.argsort(lots)[:_SAMPLE]
    return np.column_stack([lots[kept], weights[kept], points[:, kept].T])
