"""Released statistics beside the exact ones."""

import csv
from itertools import product
from pathlib import Path

import numpy as np

from mechanisms.products.shared.columns import ladder, quantities, rungs_of
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.products.statistics.files import FILE
from mechanisms.products.statistics.options import Measure, Question, StatisticsOptions
from mechanisms.releases.fidelity import Figure, RawData, Report
from mechanisms.releases.manifest import read_manifest
from mechanisms.schema.formulas import inert
from mechanisms.storage.partition import Partition


def compare(real: RawData, release: Path) -> Report:
    question = StatisticsOptions.model_validate(read_manifest(release).options).question(real.schema)
    groups = {labels: at for at, labels in enumerate(product(*(map(inert, each.labels) for each in question.by)))}
    exact = {inert(measure.name): _exact(real, question, measure) for measure in question.measures}
    with (release / FILE).open(encoding="utf-8", newline="") as file:
        lines = list(csv.reader(file))[1:]
    names = np.array([line[-4] for line in lines])
    truth = np.array([exact[line[-4]][groups[tuple(line[:-4])]] for line in lines])
    estimate, low, high = np.array([line[-3:] for line in lines], float).T
    known, errors = ~np.isnan(truth), np.abs(estimate - truth) / np.where(truth == 0, np.nan, np.abs(truth))

    def median_error(among: np.ndarray) -> float:
        found = errors[among & ~np.isnan(errors)]
        return float(np.median(found)) if len(found) else 0

    held = np.count_nonzero((low <= truth) & (truth <= high)) / known.sum() if known.any() else 1
    figures = [
        Figure(
            name="Intervals that hold", value=held, explanation="The share that hold the exact answer. 95% is right."
        ),
        Figure(name="Median error", value=median_error(known), explanation="As a share of the exact answer."),
    ]
    return Report(figures=figures, columns=[Figure(name=name, value=median_error(names == name)) for name in exact])


def _exact(real: RawData, question: Question, measure: Measure) -> np.ndarray:
    """NaN for the mean or the quantile of an empty group."""

    def summed(adds: str) -> np.ndarray:
        query = question.query(column=measure.column or None, adds=adds)
        return np.asarray(sum(real.each(lambda rows: sum(each.total(each.values) for each in query.vectors(rows)))))

    if measure.kind == "quantile":
        return _quantiles(real, question.query(column=measure.column), measure)
    if measure.kind == "mean":
        rows = summed("rows")
        return np.asarray(summed("values") / np.where(rows > 0, rows, np.nan))
    return summed("values" if measure.kind == "sum" else measure.kind)


def _quantiles(real: RawData, query: GroupSums, measure: Measure) -> np.ndarray:
    """To the next rung up, so that memory does not grow with the rows."""
    rungs = ladder(real.schema, measure.column)

    def tally(partition: Partition) -> tuple[np.ndarray, np.ndarray]:
        groups = query.groups_of(partition).astype(np.int64)
        kept = (groups >= 0) & ~np.isnan(quantities(partition, measure.column))
        return np.unique((groups * len(rungs) + rungs_of(partition, measure.column))[kept], return_counts=True)

    cells, counts = np.zeros((2, 0), np.int64)
    for more, rows in real.each(tally):
        cells, at = np.unique(np.r_[cells, more], return_inverse=True)
        counts = np.bincount(at, np.r_[counts, rows])
    sizes = np.bincount(cells // len(rungs), counts, query.groups)
    reached = np.searchsorted(np.cumsum(counts), np.cumsum(sizes) - sizes + np.ceil(measure.rank * sizes))
    return np.asarray(np.where(sizes > 0, rungs[np.r_[cells, 0][reached] % len(rungs)], np.nan))
