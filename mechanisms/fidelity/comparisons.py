"""The comparison for each product, given the raw data and a folder with the release's files."""

from collections.abc import Callable
from pathlib import Path

from mechanisms.fidelity import tables
from mechanisms.fidelity.report import Report
from mechanisms.privacy.mapping import Mapper

COMPARISONS: dict[str, Callable[[Mapper, Path], Report]] = {"synthetic-table": tables.compare}
