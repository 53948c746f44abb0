"""The comparison for each product, given the raw data and a folder with the release's files."""

from collections.abc import Callable
from pathlib import Path

from mechanisms.fidelity import caches, clusters, mobility, ranking, tables, trees
from mechanisms.fidelity.report import Report
from mechanisms.privacy.mapping import ThreadMapper

COMPARISONS: dict[str, Callable[[ThreadMapper, Path], Report]] = {
    "synthetic-table": tables.compare,
    "synthetic-mobility": mobility.compare,
    "clusters": clusters.compare,
    "decision-tree": trees.compare,
    "attribute-ranking": ranking.compare,
    "lbs-cache": caches.compare,
}
