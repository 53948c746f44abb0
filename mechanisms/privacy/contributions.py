"""How much people contribute to a table, measured with noise, and the bound that an order takes from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mechanisms.privacy.bounding import Bound, squared_counts
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import Noise, share_needed
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.schema.fields import MAX_ROWS_PER_PERSON
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

_HISTOGRAM_SHARE = 0.025  # more sees further into the tail, and is wasted on a table of one row a person
_SURPLUS_SHARES = (0.01, 0.12)  # the least and the most
_SURPLUS_NOISE = 0.01  # of all rows, which is what it pays for
_OVERLAP_SHARE = 0.03  # more knows better how a person's rows share cells, and takes from the order's own queries
_FALSE_ALARM = 1e-4  # over the square of its end, since a far range that only seems inhabited would multiply the rows
_RAREST_ALARM = 1e-9  # lower keeps noise from raising the bound, and hides more of the heaviest people
_TAIL_REACH = 2  # the surplus is counted up to so many times the last range in sight; further is mostly noise
_SLOWEST_DECAY = 0.5  # higher allows for a longer tail, and lets noise inflate it more
_BIAS = 0.3  # about the share of cut-off rows that lie elsewhere than the kept ones
_FEWEST_TO_SPREAD = 4  # under a lower bound, knowing how rows spread saves less than it costs
_UNRELATED = 0.25  # 1 would suit unrelated columns, and 0 copies of one; flat from 0 to 0.5 on two tables
_OVERLAP_UNIT = 1_024  # what one person counts for; finer rounds their share less


@dataclass(frozen=True)
class PeopleByRows(Query, name="mechanisms.privacy.contributions.PeopleByRows"):
    """People by their number of rows, in the ranges that end at `range_ends`. A person is in one cell."""

    label = "rows a person"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(range_ends(schema)),)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        ends, sizes = range_ends(partition.schema), partition.rows_of_person
        return np.bincount(np.searchsorted(ends[:-1], sizes[sizes > 0]), minlength=len(ends))


@dataclass(frozen=True)
class Surplus(Query, name="mechanisms.privacy.contributions.Surplus"):
    """People's rows beyond their first `after`, up to `most` of them. A person adds from 0 to `most`."""

    after: int
    most: int
    label = "rows beyond the bound"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return ()

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=self.most, l2=self.most)

    def answer(self, partition: Partition) -> np.ndarray:
        return np.array(np.clip(partition.rows_of_person - self.after, 0, self.most).sum())


@dataclass(frozen=True)
class Overlap(Query, name="mechanisms.privacy.contributions.Overlap"):
    """Summed over people of at least `fewest` rows, the chance that two of a person's rows share a cell of `axis`.

    A person adds a chance, in whole units rounded down, so from 0 to one `unit`.
    """

    axis: Axis
    fewest: int

    @property
    def label(self) -> str:
        return f"spread of a person's rows over {self.axis.column}"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return ()

    def unit(self, schema: Schema) -> int:
        return _OVERLAP_UNIT

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=_OVERLAP_UNIT, l2=_OVERLAP_UNIT)

    def answer(self, partition: Partition) -> np.ndarray:
        heavy, size = partition.rows_of_person >= max(self.fewest, 2), self.axis.size(partition.schema)
        squares = squared_counts(partition, self.axis.cells(partition), size, heavy[partition.person])[heavy]
        rows = partition.rows_of_person[heavy]
        return np.array(((squares - rows) * _OVERLAP_UNIT // (rows * (rows - 1))).sum())


@dataclass(frozen=True)
class Contributions:
    """All of it is noisy or public."""

    bound: Bound
    by_size: np.ndarray
    """People with one row, with two, and so on."""
    kept: float = 0
    """The rows that count under the bound, or 0 if that was not measured."""
    surplus: float = 0
    """The rows that the bound cuts off."""
    reach: int = 1
    """The most rows of one person that `surplus` counts."""
    overlaps: dict[Axis, float] = field(default_factory=dict)

    @property
    def typical_pair(self) -> Bound:
        """The bound of a marginal of two columns, to plan with."""
        return self._bound([float(np.median(list(self.overlaps.values()) or [1]))] * 2)

    def marginal(self, *axes: Axis) -> Marginal:
        return Marginal(axes, bound=self._bound([self.overlaps.get(axis, 1.0) for axis in axes]))

    def shares_by_size(self) -> np.ndarray:
        """Rows that only the surplus shows belong to people too few to see, who get one size past the others."""
        unseen = self.kept + self.surplus - self.by_size @ np.arange(1, len(self.by_size) + 1)
        people = self.by_size
        if self.reach > len(people) and unseen > self.reach:
            people = np.r_[people, np.zeros(self.reach - len(people) - 1), unseen / self.reach]
        return np.asarray(people / people.sum())

    def _bound(self, overlaps: list[float]) -> Bound:
        """m rows need m + m(m − 1)·p in `squares`, if two of them share a cell with chance p."""
        least, *others = sorted(overlaps)
        overlap = least * math.prod(others) ** _UNRELATED
        rows = self.bound.rows
        return Bound(rows, math.ceil(rows + rows * (rows - 1) * overlap))

    def with_overlaps(self, curator: Measurer, axes: Sequence[Axis], budget: Budget) -> "Contributions":
        """Spends a small share of `budget`, where it would lower the noise."""
        fewest = max(2, self.bound.rows // 3)
        people, each = self.by_size[fewest - 1 :].sum(), budget.share(_OVERLAP_SHARE / len(axes))
        if budget.currency is not Currency.RHO or self.bound.rows < _FEWEST_TO_SPREAD or not each.units:
            return self
        if Noise.bought(each, ONE_PERSON).deviation > people / 4:
            return self
        answers = curator.measure_each([Overlap(axis, fewest) for axis in axes], [each] * len(axes))
        # Too low a chance would scale most people down, so it errs on the high side.
        chances = [min(1.0, (max(float(seen.values), 0) + seen.noise.deviation) / people) for seen in answers]
        return replace(self, overlaps=self.overlaps | dict(zip(axes, chances, strict=True)))


def range_ends(schema: Schema) -> np.ndarray:
    """1, 2, 3, 4, 6, 8, 12 and so on. People at the most rows that ingest keeps have a range of their own."""
    ends = {size << power for size in (2, 3) for power in range(schema.max_rows.bit_length())}
    return np.array(
        sorted(end for end in {1, *ends, schema.max_rows - 1, schema.max_rows} if 0 < end <= schema.max_rows)
    )


def expected_bound(schema: Schema) -> Bound:
    """For a quote, which knows people and not rows: noise beside the rows is about that of this bound beside people."""
    return Bound(min(schema.max_rows, 2))


def measure_contributions(curator: Measurer, budget: Budget, exposure: float) -> Contributions:
    """The bound at which noise and cutting off together do least harm. It spends nothing where a row is a person.

    `exposure` is about how many rows the product would misplace for each row of noise that all of `budget` buys.
    """
    schema = curator.schema
    if schema.max_rows == 1:
        return Contributions(Bound(1), np.ones(1))
    ends, seen = range_ends(schema), curator.measure(PeopleByRows(), budget.share(_HISTOGRAM_SHARE))
    widths, people = np.diff(ends, prepend=0), _inhabited(seen, ends)
    by_size = np.repeat(people / widths[: len(people)], widths[: len(people)])
    sizes = np.arange(1, len(by_size) + 1)
    kept = np.cumsum(np.cumsum(by_size[::-1])[::-1])  # under each bound
    harm = _BIAS * (1 - kept / kept[-1]) + exposure * Noise.bought(budget, ONE_PERSON).deviation * sizes / kept
    rows = int(harm.round(9).argmin()) + 1
    most = min(_TAIL_REACH * len(by_size), schema.max_rows) - rows
    surplus = 0.0
    if len(by_size) > 1 and most:
        share = share_needed(budget, _SURPLUS_NOISE * kept[-1] / most)
        for_surplus = budget.share(round(float(np.clip(share, *_SURPLUS_SHARES)), 4))
        surplus = max(0.0, float(curator.measure(Surplus(rows, most), for_surplus).values))
        surplus += _out_of_reach(kept, surplus - (kept[-1] - kept[rows - 1])) * (rows + most < schema.max_rows)
    at_limit = by_size[-1] / by_size.sum() if len(by_size) == schema.max_rows else 0
    cut_off = surplus / (surplus + float(kept[rows - 1]))
    curator.facts["bounding"] = _told(rows, by_size[rows:].sum() / by_size.sum(), cut_off, at_limit)
    return Contributions(Bound(rows), by_size, float(kept[rows - 1]), surplus, rows + most)


def tell_of_row_limit(curator: Measurer, budget: Budget, spent: Budget | None = None) -> Budget:
    """For a product that bounds people its own way. No interval covers rows that were never stored, so buyers are told.

    Gives what is left of `budget`. What earlier stages told stands, if they `spent` more.
    """
    schema, share = curator.schema, budget.share(_HISTOGRAM_SHARE)
    if schema.max_rows in (1, MAX_ROWS_PER_PERSON) or (spent and spent.units > budget.units):
        return budget
    people = _inhabited(curator.measure(PeopleByRows(), share), range_ends(schema))
    at_limit = people[-1] / people.sum() if len(people) == len(range_ends(schema)) else 0
    curator.facts["bounding"] = _told(schema.max_rows, 0, 0, at_limit)
    return budget - share


def _told(rows: int, scaled_down: float, cut_off: float, at_limit: float) -> dict[str, float]:
    return {
        "rows_a_person": rows,
        "share_of_people_scaled_down": round(float(scaled_down), 3),
        "share_of_rows_cut_off": round(float(cut_off), 3),
        "share_of_people_at_row_limit": round(float(at_limit), 3),
    }


def _out_of_reach(kept: np.ndarray, past_sight: float) -> float:
    """The rows that even the surplus misses, if each doubling of the bound gains less by the same ratio as the last.

    `kept` has the rows under each bound in sight, and `past_sight` those that the next doubling was measured to gain.
    """
    quarter, half, whole = (float(kept[len(kept) // part - 1]) if len(kept) >= part else 0 for part in (4, 2, 1))
    ratio = min((whole - half) / max(half - quarter, 1), _SLOWEST_DECAY)
    return float(np.clip(past_sight, 0, ratio * (whole - half))) * ratio / (1 - ratio)


def _inhabited(seen: Measurement, ends: np.ndarray) -> np.ndarray:
    """People in the ranges that stand out, alone or three together, and in likely neighbours; up to the last such."""
    counts = seen.values.astype(float)
    bar = np.array([max(seen.noise.exceeded(max(_FALSE_ALARM / end**2, _RAREST_ALARM)), 0.5) for end in ends])
    likely = counts > max(1.5 * seen.noise.deviation, 0.5)
    clear = (counts > bar) | (likely & (np.convolve(counts * (counts <= bar), np.ones(3))[1:-1] > bar * math.sqrt(3)))
    if not clear.any():
        return np.maximum(counts[:1], 1)
    several = clear[1:].any()  # beside people of one row alone, weak evidence would only add noise
    for _ in range(len(counts) * several):
        clear |= likely & (np.convolve(clear, np.ones(3))[1:-1] > 0)
    return np.asarray((counts * clear)[: np.flatnonzero(clear)[-1] + 1])
