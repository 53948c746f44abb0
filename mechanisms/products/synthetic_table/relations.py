"""Select, measure and fit: each round buys the marginals that the model so far gets most wrong.

A joint release has no private selection, so it buys them all at once, after a survey.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Chooser, Measurement, Measurer
from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.scores import Misfit
from mechanisms.products.synthetic_table import survey
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.mixture import Fitter, Observation, marginal, raked
from mechanisms.products.synthetic_table.survey import Columns
from mechanisms.schema.model import Schema

_SELECTION_SHARE = 0.07  # more picks better marginals, and measures them worse
_SURVEY_SHARE, _PAIRS_FOR_A_MARGINAL = 0.25, 8  # more finds more relations, and measures them worse
_SURVEYED_MARGINALS = 0.7  # of those planned, since the survey takes budget from them
_SHARE_FOR_A_WISH, _SHARE_FOR_ALL_WISHES = 0.2, 0.6  # more serves the buyer's sets, at the others' cost
_MAX_ROUNDS, _FEWEST_ROUNDS = 20, 3  # more choose with a better model, and each is a pass over the data
_ROWS_IN_ALL_ROUNDS, _COLUMNS_IN_ALL_ROUNDS = 20_000_000, 1_000  # so large tables get fewer rounds
_STEPS_A_ROUND, _FINAL_STEPS = 30, 250  # more fit closer, and take longer
_MAX_PAIRS, _MAX_TRIPLES, _ROWS_IN_ALL_TRIPLES = 1_500, 500, 1e9  # more candidates take longer to score
_MAX_CELLS = 10_000  # of a marginal: more admits finer ones, which are noisier and slower to fit
_WANTED_WEIGHT = 2  # more picks the buyer's columns over stronger relations
_CLARITY_NEEDED = 180  # rows ÷ a cell's noise, for each marginal that a column gets


@dataclass(frozen=True)
class Wishes:
    """What the buyer cares about, by column number."""

    target: int | None
    sets: Sequence[frozenset[int]]

    @property
    def share(self) -> float:
        """The part of the budget for relations that goes to `sets` outright."""
        return min(_SHARE_FOR_A_WISH * len(self.sets), _SHARE_FOR_ALL_WISHES)

    def cover(self, columns: Columns) -> bool:
        return self.target in columns or any(each.issuperset(columns) for each in self.sets)


@dataclass(frozen=True)
class Given:
    """Columns that rows are drawn for and not with, such as their person's traits, and what is known of them."""

    columns: frozenset[int] = frozenset()
    known: Sequence[Observation] = ()

    def cover(self, columns: Columns) -> bool:
        return self.columns.issuperset(columns)


@dataclass(frozen=True)
class Plan:
    """How many marginals to buy and how fine, from the budget and the noisy row count."""

    marginals: int
    least_rows: float
    most_cells: int

    @classmethod
    def afforded(cls, schema: Schema, budget: Budget, bound: Bound, rows: float, width: int, given: int = 0) -> "Plan":
        """For `width` columns that are drawn, beside so many that are `given`."""
        sets = sum(math.comb(width + given, size) - math.comb(given, size) for size in (2, 3))
        if not sets:
            return cls(0, 0, 1)
        marginals = min(8 * width, sets, 300)
        while True:
            clarity = rows / bound.noise(schema, budget.share(1 / marginals)).deviation
            if marginals == 1 or clarity >= _CLARITY_NEEDED * marginals / width:
                break
            marginals -= 1
        return cls(marginals, 2.5 * rows / clarity, int(np.clip(0.5 * math.sqrt(clarity), 3, 32)))


class Relations:
    """The joint model, and the marginals bought for it so far."""

    def __init__(
        self,
        curator: Measurer,
        people: Contributions,
        coarse: list[Coarsening],
        rows: float,
        wishes: Wishes,
        given: Given,
        rng: np.random.Generator,
    ) -> None:
        self.joints: list[tuple[Marginal, Measurement]] = []
        self._curator, self._rows, self._wishes, self._rng = curator, rows, wishes, rng
        self._people, self._given = people, given
        self._axes = [each.axis for each in coarse]
        self._sizes = [axis.size(curator.schema) for axis in self._axes]
        self._shares = [each.shares for each in coarse]
        self._fitter = Fitter(self._shares, rng)
        self._seen = [Observation((c,), each.counts / rows, each.variances / rows**2) for c, each in enumerate(coarse)]
        self._seen += given.known

    def buy(self, budget: Budget, marginals: int) -> None:
        """Spend `budget` on the buyer's sets and on so many chosen marginals."""
        if self._given.columns:
            self._fitter.fit(self._seen, 2 * _STEPS_A_ROUND)
        if self._wishes.sets:
            for_wishes, budget = budget.split(self._wishes.share, 1 - self._wishes.share)
            error = self._error(for_wishes.share(1 / len(self._wishes.sets)))
            parts = {part for each in self._wishes.sets for part in self._legible(tuple(each), error)}
            self._measure(sorted(parts), for_wishes)
            self._fitter.fit(self._seen, _STEPS_A_ROUND)
        if isinstance(self._curator, Chooser):
            self._buy_in_rounds(self._curator, budget, marginals)
        else:
            self._buy_after_survey(budget, marginals)

    def fit(self, blocks: Sequence[Observation] = ()) -> list[np.ndarray]:
        """The mixture's factors. `blocks` count only some of the rows, and so say nothing of a column's shares."""
        self._fitter.fit([*self._seen, *blocks], _FINAL_STEPS)
        return [raked(factor, column, self._seen) for column, factor in enumerate(self._fitter.factors)]

    def _buy_in_rounds(self, curator: Chooser, budget: Budget, marginals: int) -> None:
        # Each round reads all rows and refits all columns, so a large table gets fewer.
        quick = min(_ROWS_IN_ALL_ROUNDS / self._rows, _COLUMNS_IN_ALL_ROUNDS / len(self._axes))
        rounds = min(int(np.clip(quick, _FEWEST_ROUNDS, _MAX_ROUNDS)), marginals)
        counts = [len(part) for part in np.array_split(range(marginals), rounds)][::-1] if rounds else []
        for count, for_round in zip(counts, budget.split(*counts), strict=True):
            candidates = self._candidates()
            if not candidates:
                break
            self._measure(*self._select(curator, candidates, min(count, len(candidates)), for_round))
            self._fitter.fit(self._seen, _STEPS_A_ROUND)

    def _buy_after_survey(self, budget: Budget, marginals: int) -> None:
        pairs = [columns for columns in self._candidates() if len(columns) == 2]
        if not pairs:
            return
        marginals = max(1, round(marginals * _SURVEYED_MARGINALS))
        for_survey, for_counts = budget.split(_SURVEY_SHARE, 1 - _SURVEY_SHARE)
        strengths = self._survey(pairs[: _PAIRS_FOR_A_MARGINAL * marginals], for_survey)
        wanted = {
            pair: value * (_WANTED_WEIGHT if self._wishes.cover(pair) else 1) for pair, value in strengths.items()
        }
        error = self._error(for_counts.share(1 / marginals))
        chosen = survey.most_worth(wanted, self._sizes, error, marginals, _MAX_CELLS)
        self._measure([self._ordered(columns) for columns in chosen], for_counts)

    def _survey(self, pairs: Sequence[Columns], budget: Budget) -> dict[Columns, float]:
        """How strongly each pair's columns depend on each other. The measurements join the fit too."""
        schema = self._curator.schema
        cells = [
            survey.pool(shares, schema[axis.column].is_category)
            for axis, shares in zip(self._axes, self._shares, strict=True)
        ]
        axes = list(map(survey.pooled_axis, self._axes, cells))
        shares = list(map(np.bincount, cells, self._shares))
        pools = [np.eye(each.max() + 1, dtype=np.float32)[:, each] for each in cells]
        queries = [Marginal((axes[a], axes[b]), bound=self._people.bound) for a, b in pairs]
        strengths: dict[Columns, float] = {}
        answers = self._curator.measure_each(queries, budget.split(*[1] * len(pairs)))
        for (a, b), seen in zip(pairs, answers, strict=True):
            self._seen.append(
                Observation((a, b), seen.values / self._rows, seen.variance / self._rows**2, (pools[a], pools[b]))
            )
            strengths[a, b] = survey.dependence(seen, shares[a], shares[b], self._rows)
        return strengths

    def _select(
        self, curator: Chooser, candidates: list[Columns], count: int, budget: Budget
    ) -> tuple[list[Columns], Budget]:
        """The `count` candidates most worth measuring, and what is left of `budget` to measure them with."""
        for_choice, for_counts = budget.split(_SELECTION_SHARE, 1 - _SELECTION_SHARE)
        error = self._error(for_counts.share(1 / count))
        factors = self._fitter.factors
        estimates = [np.rint(marginal(factors, columns) * self._rows).astype(np.int64) for columns in candidates]
        # A marginal is worth buying where the model's error passes what the noise would bring.
        penalties = [round(0.7 * error * estimate.size) for estimate in estimates]
        weights = [_WANTED_WEIGHT if self._wishes.cover(columns) else 1 for columns in candidates]
        # A score's sensitivity is in L1, so the slower L2 bound would gain nothing.
        queries = [replace(self._query(columns), bound=self._people.bound) for columns in candidates]
        scores = Misfit(queries, estimates, penalties, weights)
        return [candidates[index] for index in curator.choose(scores, for_choice, count)], for_counts

    def _measure(self, chosen: list[Columns], budget: Budget) -> None:
        queries = [self._query(columns) for columns in chosen]
        answers = self._curator.measure_each(queries, budget.split(*[1] * len(chosen)))
        self.joints += zip(queries, answers, strict=True)
        for columns, answer in zip(chosen, answers, strict=True):
            self._seen.append(Observation(columns, answer.values / self._rows, answer.variance / self._rows**2))

    def _legible(self, columns: Columns, error: float) -> set[Columns]:
        """The set itself, or its largest parts if noise of `error` in each cell would drown it."""
        if len(columns) == 2 or self._cells(columns) <= min(_MAX_CELLS, 0.5 * self._rows / error):
            return {self._ordered(columns)}
        return {part for fewer in combinations(columns, len(columns) - 1) for part in self._legible(fewer, error)}

    def _candidates(self) -> list[Columns]:
        """Pairs, and triples that extend a measured pair; a random part of them if there are too many."""
        varying = [column for column, size in enumerate(self._sizes) if size > 1]
        measured = {pair for seen in self._seen for pair in combinations(seen.columns, 2)}
        triples = {tuple(sorted({*pair, third})) for pair in measured for third in varying if third not in pair}
        candidates: list[Columns] = []
        most_triples = min(_MAX_TRIPLES, math.ceil(_ROWS_IN_ALL_TRIPLES / self._rows))
        for group, most in ((list(combinations(varying, 2)), _MAX_PAIRS), (sorted(triples), most_triples)):
            small = [each for each in group if self._cells(each) <= _MAX_CELLS and not self._given.cover(each)]
            shuffled = [small[index] for index in self._rng.permutation(len(small))]
            candidates += sorted(shuffled, key=self._wishes.cover, reverse=True)[:most]
        return [self._ordered(columns) for columns in candidates]

    def _ordered(self, columns: Columns) -> Columns:
        """The widest column goes last, where the mixture handles it with one matrix product."""
        return tuple(sorted(columns, key=lambda column: (self._sizes[column], column)))

    def _cells(self, columns: Columns) -> int:
        return math.prod(self._sizes[column] for column in columns)

    def _query(self, columns: Columns) -> Marginal:
        return self._people.marginal(*(self._axes[column] for column in columns))

    def _error(self, budget: Budget) -> float:
        """In a cell of a typical marginal."""
        return self._people.typical_pair.noise(self._curator.schema, budget).mean_error
