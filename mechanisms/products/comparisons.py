"""The comparison for each product, given the raw data and a folder with the release's files."""

from collections.abc import Callable
from pathlib import Path

from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.attribute_ranking import fidelity as ranking
from mechanisms.products.clusters import fidelity as clusters
from mechanisms.products.decision_tree import fidelity as trees
from mechanisms.products.lbs_cache import fidelity
from mechanisms.products.synthetic_mobility import fidelity as mobility
from mechanisms.products.synthetic_table import fidelity as tables
from mechanisms.releases.fidelity import Report

COMPARISONS: dict[str, Callable[[ThreadMapper, Path], Report]] = {
    "synthetic-table": tables.compare,
    "synthetic-mobility": mobility.compare,
    "clusters": clusters.compare,
    "decision-tree": trees.compare,
    "attribute-ranking": ranking.compare,
    "lbs-cache": fidelity.compare,
}
