"""From noisy sums to the lines of the files. This is post-processing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from mechanisms.privacy.bounded_sums import Estimate, Z
from mechanisms.products.shared.columns import BEYOND, reach
from mechanisms.products.shared.noisy_counts import without_negatives
from mechanisms.products.shared.questions import rounded
from mechanisms.products.statistics.measuring import Measured, key_of
from mechanisms.products.statistics.options import Measure, Question
from mechanisms.schema.conditions import FAR
from mechanisms.schema.model import Schema

ALL = "(all)"
_INHABITED = 3.5  # deviations; lower shows rarer other and missing values, and more groups that hold nobody
Line = tuple[tuple[str, ...], str, tuple[float, float, float]]
Add = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Answers:
    schema: Schema
    question: Question
    measured: Measured

    def lines(self) -> Iterator[Line]:
        """Each group's measures."""
        parts = {each: np.moveaxis(self._parts(each), 0, -1) for each in self.question.measures}
        for at in product(*self._shown):
            labels = tuple(levels.labels[level] for levels, level in zip(self.question.by, at, strict=True))
            for each, found in parts.items():
                yield labels, each.name, tuple(found[at].tolist())

    def totals(self) -> Iterator[Line]:
        """Over all groups, and for each level of each column, of the measures that follow from sums of their parts."""
        by, shown = self.question.by, self._shown
        for kept in [(), *((axis,) for axis in range(len(by)) if len(by) > 1)]:
            totals = {each: self._totals(each, kept) for each in self.question.measures if self._adds_up(each)}
            for level in shown[kept[0]] if kept else [0]:
                labels = tuple(levels.labels[level] if axis in kept else ALL for axis, levels in enumerate(by))
                for each, found in totals.items():
                    yield labels, each.name, tuple(found[:, level].tolist())

    def _totals(self, measure: Measure, kept: tuple[int, ...]) -> np.ndarray:
        add = self._adding(kept)
        found = _as_written(measure, self._from_sums(measure, add).reshape(3, -1))
        if measure.kind == "mean":
            return found
        return _around(add(self._parts(measure)[0] * self._is_shown()).ravel(), found)

    def _adds_up(self, measure: Measure) -> bool:
        return measure.kind != "quantile" and key_of(measure, self.schema)[0] != "people"

    def _adding(self, kept: tuple[int, ...]) -> Add:
        shape = self.question.shape
        return lambda cells: cells.reshape(shape).sum(tuple(axis for axis in range(len(shape)) if axis not in kept))

    def _parts(self, measure: Measure) -> np.ndarray:
        """Estimates, lows and highs, each in the shape of the groups, as they are written."""
        shape = self.question.shape
        if measure.kind == "quantile":
            found = self.measured.quantiles[measure.column, measure.rank]
            return self._within_reach(measure, found, True).reshape(3, *shape)
        found = self._from_sums(measure)
        if measure.kind != "mean" and self._least(measure) == 0:
            shown, sums = self._is_shown().ravel(), self._sums(measure, np.asarray)
            estimates = np.zeros(len(shown))
            estimates[shown] = without_negatives(sums.values[shown], float(np.sqrt(sums.variance.min())))
            found = _around(estimates, found)
        if measure.kind == "people" and ("rows", "") in self.measured.sums:
            found = _around(np.minimum(found[0], self._parts(replace(measure, kind="rows"))[0].ravel()), found)
        return _as_written(measure, found).reshape(3, *shape)

    def _sums(self, measure: Measure, add: Add) -> Estimate:
        sums = self.measured.sums[key_of(measure, self.schema)].summed(add)
        if (centre := self.measured.centres.get(measure.column)) is None:
            return sums
        rows = self.measured.sums["rows", measure.column].summed(add)
        shared = sums.shared + abs(centre) * rows.shared
        return Estimate(sums.values + centre * rows.values, sums.own + centre**2 * rows.own, shared)

    def _within_reach(self, measure: Measure, found: np.ndarray, is_by_group: bool) -> np.ndarray:
        """An interval that says little ends about where values lie. One that points further out may follow them."""
        ends = partial(reach, self.schema, measure.column, self.question.where)
        least, most = self._limits(measure.column, *ends((FAR, FAR)), is_by_group)
        near_low, near_high = ends(self.measured.outlines[measure.column].beyond)
        # A group that lies wholly in one tail has no telling how far out its values go.
        middle, (far_low, far_high) = np.mean(reach(self.schema, measure.column)), ends((BEYOND, BEYOND))
        low, high = np.where(most < middle, far_low, near_low), np.where(least > middle, far_high, near_high)
        margin = np.nan_to_num(np.minimum(found[0] - found[1], found[2] - found[0]), posinf=0)
        found = np.clip(found, np.minimum(low, found[0] - 3 * margin), np.maximum(high, found[0] + 3 * margin))
        return np.asarray(np.clip(found, least, most))

    def _limits(self, column: str, least: float, most: float, is_by_group: bool) -> tuple[Any, Any]:
        """A group that is a range of the column itself has its values in that range."""
        for axis, levels in enumerate(self.question.by * is_by_group):
            if levels.grouping.column == column and (edges := levels.grouping.edges):
                level = np.indices(self.question.shape)[axis].ravel()
                starts, stops = np.r_[edges[:-1], least, least], np.r_[edges[1:], most, most]
                return np.clip(starts, least, most)[level], np.clip(stops, least, most)[level]
        return least, most

    def _least(self, measure: Measure) -> float:
        return 0 if not measure.column or reach(self.schema, measure.column, self.question.where)[0] >= 0 else -np.inf

    def _from_sums(self, measure: Measure, add: Add = np.asarray) -> np.ndarray:
        if measure.kind == "mean":
            sums, rows = (self.measured.sums[adds, measure.column].summed(add) for adds in ("values", "rows"))
            return self._within_reach(
                measure, self.measured.centres[measure.column] + _ratio(sums, rows), add is np.asarray
            )
        sums, least = self._sums(measure, add), self._least(measure)
        margin = Z * np.sqrt(sums.variance)
        high = np.maximum(sums.values + margin, least + margin / 4)  # noise alone must not prove a group empty
        return np.array([np.maximum(sums.values, least), np.maximum(sums.low, least), high])

    @cached_property
    def _shown(self) -> list[list[int]]:
        """Each column's levels. Other and missing are among them only where something stands out from the noise."""
        shown = []
        for axis, levels in enumerate(self.question.by):
            clear = np.arange(levels.grouping.size) < len(levels.named)
            for sums in self.measured.sums.values():
                summed = sums.summed(self._adding((axis,)))
                clear |= np.abs(summed.values) > _INHABITED * np.sqrt(summed.variance)
            for (column, _), (_, low, high) in self.measured.quantiles.items():
                least, most = reach(self.schema, column)
                clear |= self._adding((axis,))((low > least) & (high < most)) > 0
            shown.append(np.flatnonzero(clear if clear.any() else ~clear).tolist())
        return shown

    def _is_shown(self) -> np.ndarray:
        shown = np.zeros(self.question.shape, bool)
        shown[np.ix_(*self._shown)] = True
        return shown

    def shares_cut_off(self) -> dict[str, float]:
        """A sum of centred values loses about as much as its rows do, since the centre is put back for each."""
        shares, found = self.measured.shares_cut_off, {}
        for each in self.question.measures:
            is_centred = each.kind == "sum" and each.column in self.measured.centres
            found[each.name] = round(
                shares.get(("rows", each.column) if is_centred else key_of(each, self.schema), 0), 3
            )
        return found


def _ratio(sums: Estimate, rows: Estimate) -> np.ndarray:
    """Fieller's interval: the ratios r for which sums − r·rows could be zero. It has no ends if the rows could be."""
    room = rows.values**2 - Z**2 * rows.variance
    is_clear = (rows.values > 0) & (room > 0)
    room = np.where(is_clear, room, 1)
    middle = sums.values * rows.values / room
    margin = np.sqrt(np.maximum(middle**2 - (sums.values**2 - Z**2 * sums.variance) / room, 0))
    estimate = np.where(is_clear, sums.values / np.where(is_clear, rows.values, 1), 0)
    return np.array(
        [estimate, np.where(is_clear, middle - margin, -np.inf), np.where(is_clear, middle + margin, np.inf)]
    )


def _around(estimates: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.array([estimates, np.minimum(found[1], estimates), np.maximum(found[2], estimates)])


def _as_written(measure: Measure, found: np.ndarray) -> np.ndarray:
    if measure.kind in ("rows", "people"):
        return np.array([np.rint(found[0]), np.floor(found[1]), np.ceil(found[2])])
    return np.array([rounded(*cell) for cell in found.T.tolist()]).T
