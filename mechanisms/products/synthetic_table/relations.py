"""Select, measure and fit: each round buys the marginals that the model so far gets most wrong.

A joint release has no private selection, so it buys them all at once, after a survey.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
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
from mechanisms.products.synthetic_table.grains import Columns, Grid, Grids
from mechanisms.products.synthetic_table.mixture import Fitter, Observation, marginal, raked
from mechanisms.schema.model import Schema

_SELECTION_SHARE = 0.07  # more picks better marginals, and measures them worse
_SURVEY_SHARE, _PAIRS_FOR_A_MARGINAL = 0.25, 8  # more finds more relations, and measures them worse
_SURVEYED_MARGINALS = 0.7  # of those planned, since the survey takes budget from them
_SHARE_FOR_A_WISH, _SHARE_FOR_ALL_WISHES = 0.2, 0.6  # more serves the buyer's sets, at the others' cost
_NEARLY_ALL = 0.9  # of a stage; the rest would buy only a marginal that is mostly noise, so the sets get it too
_MAX_ROUNDS, _FEWEST_ROUNDS = 20, 3  # more choose with a better model, and each is a pass over the data
_ROWS_IN_ALL_ROUNDS, _COLUMNS_IN_ALL_ROUNDS = 20_000_000, 1_000  # so large tables get fewer rounds
_ROUNDS_IF_LONG = 7  # on ten million rows, three took a tenth less time, and left a fifth more error
_STEPS_A_ROUND, _FINAL_STEPS, _STEPS_WITH_BLOCKS = 20, 120, 60  # more fit closer, and take longer
_STEPS_TO_TAKE_OVER = 80  # the same
_MAX_PAIRS, _MAX_TRIPLES, _ROWS_IN_ALL_TRIPLES = 1_500, 500, 1e9  # more candidates take longer to score
_MAX_CELLS = 10_000  # of a marginal: more admits finer ones, which are noisier and slower to fit
_WANTED_WEIGHT = 2  # in a survey; more picks the buyer's columns over stronger relations
_CELLS_OF_A_TRIPLE = 4  # times the first cells, at most; in more, thin cells only seem to be fitted badly
_LOPSIDED_WEIGHT = 2  # for a column that is mostly one value, whose relations misplace about half as many rows
_LEAST_IN_CELL = 1  # in deviations; less keeps the relations of rarer values, and slows the fit
_FIRST_CELLS = (
    0.15  # of rows ÷ a cell's error; more sees finer relations, and fewer weak ones. Best of 0.04, 0.15 and all.
)
_FINER = 4  # times the cells, each time that a set is bought again
_CELLS_FOR_STRENGTH = 0.5  # a survey allows no repeats, so a stronger relation gets more cells at once
_NOISE_KEPT = 0.55  # by the fit; more favours small marginals. Flat from 0.35 to 0.7 on three tables.
_FREE_ROUNDS = 0.3  # of the marginals, after which at least every other round is for neglected columns
_PAIRS_A_COLUMN = 3  # with so many it is not neglected; more serves weak columns, at the strong ones' cost
_CLARITY_NEEDED = 180  # rows ÷ a cell's noise, for each marginal that a column gets
_FEW_A_COLUMN, _CLARITY_FOR_FEW = 1.5, 110  # fewer marginals would leave columns out, so these may be noisier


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
            needed = _CLARITY_NEEDED if marginals > _FEW_A_COLUMN * width else _CLARITY_FOR_FEW
            if marginals == 1 or clarity >= needed * marginals / width:
                break
            marginals -= 1
        return cls(marginals, _LEAST_IN_CELL * rows / clarity, int(np.clip(math.sqrt(clarity), 3, 32)))


@dataclass(frozen=True)
class Joint:
    query: Marginal
    measured: Measurement
    rows: float
    """Those that the table had under the bound of that time."""

    @property
    def names(self) -> list[str]:
        return [axis.column for axis in self.query.axes]


class _Estimates:
    """They are worked out only if they are read, which a replayed choice never does."""

    def __init__(self, fitter: Fitter, grids: list[Grid], rows: float) -> None:
        self._fitter, self._grids, self._rows = fitter, grids, rows

    def __iter__(self) -> Iterator[np.ndarray]:
        factors = self._fitter.factors
        pooled = cache(lambda column, grain: grain.pool @ factors[column])
        for grid in self._grids:
            shares = marginal(list(map(pooled, grid.columns, grid.grains)), range(len(grid.columns)))
            yield np.rint(shares * self._rows).astype(np.int64)


class Relations:
    """The joint model, and the marginals bought for it so far."""

    def __init__(
        self,
        curator: Measurer,
        people: Contributions,
        coarse: list[Coarsening],
        rows: float,
        given: Given,
        rng: np.random.Generator,
        stored: float = 0,
    ) -> None:
        """`stored` is the rows that a pass reads, if that is more than the table's `rows`."""
        self._stored = max(stored, rows)
        self.joints: list[tuple[Joint, Observation]] = []
        self._curator, self._people, self._rows, self._rng = curator, people, rows, rng
        self._axes, self._grids = [each.axis for each in coarse], Grids(coarse)
        self._shares = [each.shares for each in coarse]
        self._fewest = [self._grids.within((column,), 1).cells for column in range(len(coarse))]
        self._fitter = Fitter(self._shares, [each.ordered for each in coarse], rng)
        self._surveyed: list[Observation] = []
        self._bought: Counter[Columns] = Counter()
        self._coarse, self._given = coarse, given
        if given.columns:
            self._fitter.fit(self._seen, 2 * _STEPS_A_ROUND)

    def give(self, coarse: list[Coarsening], given: Given) -> None:
        """Surer counts of the given columns, in the same cells."""
        self._coarse, self._given = coarse, given

    def take_over(self, joints: Sequence[Joint]) -> None:
        """Marginals that were bought under an earlier plan, in other cells."""
        place = {axis.column: at for at, axis in enumerate(self._axes)}
        for joint in joints:
            columns = tuple(map(place.__getitem__, joint.names))
            pools = [self._coarse[c].regrouping(axis) for c, axis in zip(columns, joint.query.axes, strict=True)]
            if len(known := tuple(pool for pool in pools if pool is not None)) == len(columns):
                self._add(joint, columns, known)
        if self.joints:
            self._fitter.fit(self._seen, _STEPS_TO_TAKE_OVER)

    @property
    def on_its_grids(self) -> list[tuple[Marginal, Measurement]]:
        """The marginals that count the same rows as its own do, in the same fine cells."""
        cuts = {axis.column: axis.cuts for axis in self._axes}
        return [
            (joint.query, joint.measured)
            for joint, _ in self.joints
            if joint.query.bound.rows == self._people.bound.rows
            and all(axis.cuts == cuts[axis.column] for axis in joint.query.axes)
        ]

    @property
    def factors(self) -> list[np.ndarray]:
        """Of the rough model that guides the choice of marginals."""
        return self._fitter.factors

    def buy(self, budget: Budget, whole: Budget, marginals: int, wishes: Wishes) -> None:
        """Spend `budget` on the buyer's sets, and on its part of the `marginals` that are planned for `whole`."""
        if wishes.sets:
            most = budget.share(_SHARE_FOR_ALL_WISHES if wishes.target is not None else 1)
            for_sets = whole.share(wishes.share).at_most(most)
            for_sets = budget if for_sets.units > _NEARLY_ALL * budget.units else for_sets
            budget -= for_sets
            self._buy_sets(wishes.sets, for_sets)
        if not (marginals and budget.units):
            return
        if isinstance(self._curator, Chooser):
            self._buy_in_rounds(self._curator, budget, min(budget.units / whole.units, 1), marginals, wishes)
        else:
            self._buy_after_survey(budget, marginals, wishes)

    def fit(self, blocks: Sequence[Observation], rng: np.random.Generator) -> list[np.ndarray]:
        """The mixture's factors. `blocks` count only some of the rows, and so say nothing of a column's shares."""
        seen = self._seen
        self._fitter.grow(not self._given.columns, rng)  # given columns make each row's draw weigh every component
        # Before it has its relations, a model would empty a block by taking rows from its columns' shares.
        self._fitter.fit(seen, _FINAL_STEPS)
        self._fitter.fit([*seen, *blocks], _STEPS_WITH_BLOCKS)
        return [raked(factor, column, seen) for column, factor in enumerate(self._fitter.factors)]

    @property
    def _seen(self) -> list[Observation]:
        rows = self._rows
        alone = [Observation((c,), each.counts / rows, each.variances / rows**2) for c, each in enumerate(self._coarse)]
        return [*alone, *self._given.known, *self._surveyed, *(seen for _, seen in self.joints)]

    def _buy_sets(self, sets: Sequence[frozenset[int]], budget: Budget) -> None:
        cells = min(_MAX_CELLS, 0.5 * self._rows / self._error(budget.share(1 / len(sets))))
        parts = {part for each in sets for part in self._legible(tuple(sorted(each)), cells)}
        self._measure([self._grids.within(part, cells) for part in sorted(parts)], budget)
        self._fitter.fit(self._seen, _STEPS_A_ROUND)

    def _buy_in_rounds(self, curator: Chooser, budget: Budget, part: float, planned: int, wishes: Wishes) -> None:
        """`budget` pays for that `part` of the `planned` marginals, in that part of the rounds."""
        # Each round reads all rows and refits all columns, so a large table gets fewer.
        quick = min(max(_ROWS_IN_ALL_ROUNDS / self._stored, _ROUNDS_IF_LONG), _COLUMNS_IN_ALL_ROUNDS / len(self._axes))
        marginals = max(round(part * planned), 1)
        rounds = int(np.clip(round(part * int(np.clip(quick, _FEWEST_ROUNDS, _MAX_ROUNDS))), 1, marginals))
        counts = [len(each) for each in np.array_split(range(marginals), rounds)][::-1]
        error = self._error(budget.share(1 / marginals))
        cells = _FIRST_CELLS * self._rows / error
        # A marginal is worth buying where the model's error passes what the noise would bring.
        penalty = cache(lambda grid: round(_NOISE_KEPT * error * grid.inhabited(error / self._rows)))
        for number, (count, for_round) in enumerate(zip(counts, budget.split(*counts), strict=True), 1):
            sets = self._candidates(_CELLS_OF_A_TRIPLE * cells, wishes)
            is_urgent = list(self._pairs().values()).count(0) > sum(counts[number:])
            is_free = self._bought.total() + count <= _FREE_ROUNDS * planned
            is_their_turn = not is_free and (is_urgent or (rounds - number) % 2)
            favoured = dict.fromkeys((each for each in sets if wishes.target in each), 1)
            if is_their_turn and not favoured:
                favoured = self._of_neglected(sets, 1 if is_urgent else count)
            sets = list(favoured) or sets
            grids = [self._grids.within(each, min(cells * _FINER ** self._bought[each], _MAX_CELLS)) for each in sets]
            if not grids:
                break
            for_choice, for_counts = for_round.split(_SELECTION_SHARE, 1 - _SELECTION_SHARE)
            # A score's sensitivity is in L1, so the slower L2 bound would gain nothing.
            queries = [Marginal(grid.axes, bound=self._people.bound) for grid in grids]
            estimates, weights = _Estimates(self._fitter, grids, self._rows), [favoured.get(each, 1) for each in sets]
            scores = Misfit(queries, estimates, list(map(penalty, grids)), weights)
            chosen = curator.choose(scores, for_choice, min(count, len(grids)))
            self._measure([grids[index] for index in chosen], for_counts)
            self._fitter.fit(self._seen, _STEPS_A_ROUND)

    def _of_neglected(self, sets: list[Columns], count: int) -> dict[Columns, int]:
        """With their weights, the new pairs that hold one of the `count` columns with the fewest pairs so far.

        Among all sets, blocks of strong relations would always win.
        """
        pairs = self._pairs()
        new = [each for each in sets if len(each) == 2 and each not in self._bought]
        drawn = {column for each in new for column in each} - self._given.columns
        few = max(sorted(pairs[column] for column in drawn)[:count], default=0)
        neglected = {column for column in drawn if pairs[column] <= min(few, _PAIRS_A_COLUMN - 1)}
        weights = {column: _LOPSIDED_WEIGHT if self._shares[column].max() > 0.5 else 1 for column in neglected}
        return {each: max(weights.get(column, 1) for column in each) for each in new if neglected.intersection(each)}

    def _pairs(self) -> dict[int, int]:
        """Those bought for each column that needs some. A triple may have been chosen for its other two columns."""
        held = Counter(column for each in self._bought if len(each) == 2 for column in each)
        return {c: held[c] for c, shares in enumerate(self._shares) if len(shares) > 1 and c not in self._given.columns}

    def _buy_after_survey(self, budget: Budget, marginals: int, wishes: Wishes) -> None:
        pairs = [columns for columns in self._candidates(0, wishes) if len(columns) == 2]
        if not pairs:
            return
        marginals = max(1, round(marginals * _SURVEYED_MARGINALS))
        for_survey, for_counts = budget.split(_SURVEY_SHARE, 1 - _SURVEY_SHARE)
        strengths = self._survey(pairs[: _PAIRS_FOR_A_MARGINAL * marginals], for_survey)
        wanted = {pair: value * (_WANTED_WEIGHT if wishes.cover(pair) else 1) for pair, value in strengths.items()}
        error = self._error(for_counts.share(1 / marginals))

        def grid(columns: Columns) -> Grid:
            strength = max(strengths.get(pair, 0) for pair in combinations(columns, 2))
            cells = (_FIRST_CELLS * self._rows + _CELLS_FOR_STRENGTH * strength) / error
            return self._grids.within(columns, min(round(cells), _MAX_CELLS))

        def noise(columns: Columns) -> float:
            fits = grid(columns).cells <= _MAX_CELLS
            return error * grid(columns).inhabited(error / self._rows) if fits else math.inf

        chosen = survey.most_worth(wanted, noise, marginals, self._given.columns)
        self._measure(list(map(grid, chosen)), for_counts)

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
            self._surveyed.append(
                Observation((a, b), seen.values / self._rows, seen.variance / self._rows**2, (pools[a], pools[b]))
            )
            strengths[a, b] = survey.dependence(seen, shares[a], shares[b], self._rows)
        return strengths

    def _measure(self, grids: list[Grid], budget: Budget) -> None:
        bounds = [self._people.marginal(*(self._axes[column] for column in grid.columns)).bound for grid in grids]
        queries = [Marginal(grid.axes, bound=bound) for grid, bound in zip(grids, bounds, strict=True)]
        answers = self._curator.measure_each(queries, budget.split(*[1] * len(grids)))
        for grid, query, answer in zip(grids, queries, answers, strict=True):
            self._add(Joint(query, answer, self._rows), grid.columns, tuple(grain.pool for grain in grid.grains))

    def _add(self, joint: Joint, columns: Columns, pools: tuple[np.ndarray, ...]) -> None:
        shares, variance = joint.measured.values / joint.rows, joint.measured.variance / joint.rows**2
        self.joints.append((joint, Observation(columns, shares, variance, pools)))
        self._bought[tuple(sorted(columns))] += 1

    def _legible(self, columns: Columns, cells: float) -> set[Columns]:
        """The set itself, or its largest parts if it cannot do with so few cells."""
        if len(columns) == 2 or self._grids.within(columns, cells).cells <= cells:
            return {columns}
        return {part for fewer in combinations(columns, len(columns) - 1) for part in self._legible(fewer, cells)}

    def _candidates(self, cells_of_a_triple: float, wishes: Wishes) -> list[Columns]:
        """Pairs, and triples that extend a measured pair; a random part of them if there are too many."""
        varying = [column for column, shares in enumerate(self._shares) if len(shares) > 1]
        measured = {pair for seen in self._seen for pair in combinations(seen.columns, 2)}
        triples = {tuple(sorted({*pair, third})) for pair in measured for third in varying if third not in pair}
        candidates: list[Columns] = []
        most_triples = min(_MAX_TRIPLES, math.ceil(_ROWS_IN_ALL_TRIPLES / self._stored))
        for group, most, cells in (
            (list(combinations(varying, 2)), _MAX_PAIRS, _MAX_CELLS),
            (sorted(triples), most_triples, min(cells_of_a_triple, _MAX_CELLS)),
        ):
            small = [e for e in group if math.prod(self._fewest[c] for c in e) <= cells and not self._given.cover(e)]
            shuffled = [small[index] for index in self._rng.permutation(len(small))]
            candidates += sorted(shuffled, key=wishes.cover, reverse=True)[:most]
        return candidates

    def _error(self, budget: Budget) -> float:
        """In a cell of a typical marginal."""
        return self._people.typical_pair.noise(self._curator.schema, budget).mean_error
