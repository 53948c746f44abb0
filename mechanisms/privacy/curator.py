"""The curator stands between a product and the rows: it maps, sums, adds noise, journals and meters."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mechanisms.privacy.budget import Budget, total
from mechanisms.privacy.clipped_gain import ClippedGain
from mechanisms.privacy.journal import Entry, Journal
from mechanisms.privacy.keys import Found, PeopleWithCodes, Searches
from mechanisms.privacy.mapping import Mapper
from mechanisms.privacy.noise import Noise, NoiseSource, Selection, TreeChoice
from mechanisms.privacy.queries import HeadCount, Query
from mechanisms.privacy.samplers import ExactNoise
from mechanisms.privacy.scores import Scores
from mechanisms.privacy.tree_counts import Conjunctions, Shape
from mechanisms.schema.model import Schema


class RefusedError(Exception):
    """The request would break the promise."""


class ChangedQueryError(RefusedError):
    def __init__(self, step: int) -> None:
        super().__init__(f"Step {step} has already answered a different query.")
        self.step = step


@dataclass(frozen=True)
class Measurement:
    sums: np.ndarray
    """The noisy integers, in the query's `unit`."""
    drawn: Noise
    unit: int = 1

    @cached_property
    def values(self) -> np.ndarray:
        """In whole rows or people."""
        return self.sums if self.unit == 1 else self.sums / self.unit

    @property
    def noise(self) -> Noise:
        """Of `values`."""
        return replace(self.drawn, scale=self.drawn.scale / self.unit)

    @property
    def variance(self) -> float:
        return self.noise.variance

    def pooled_with(self, other: "Measurement") -> "Measurement":
        """Two answers to one query as one, each weighted by its precision. Its `sums` are no longer whole.

        Its noise has the right variance. A mean of Laplace draws has lighter tails than one, so bars err high.
        """
        weight = other.variance / (self.variance + other.variance)
        drawn = replace(self.drawn, scale=self.drawn.scale * math.sqrt(weight))
        return replace(self, sums=weight * self.sums + (1 - weight) * other.sums, drawn=drawn)


@dataclass(frozen=True)
class Spend:
    label: str
    budget: Budget


class Measurer(ABC):
    """What every curator can do. A product that needs no more than this can be made jointly."""

    def __init__(self, schema: Schema, paid: Budget) -> None:
        self.schema = schema
        self.spends: list[Spend] = []
        self.facts: dict[str, Any] = {}
        """What `release.json` tells the buyer beside the steps, from noisy answers."""
        self.listed_people: int | None = None
        """The noisy head count that the listing published, if it is of these very rows."""
        self._left = paid

    @property
    def left(self) -> Budget:
        return self._left

    def measure(self, query: Query, budget: Budget) -> Measurement:
        return self.measure_each([query], [budget])[0]

    def people_to_plan_with(self, budget: Budget) -> float:
        """The listing's head count, which is public and free. Only where there is none is `budget` spent on one."""
        if self.listed_people is None:
            return float(self.measure(HeadCount(), budget).values)
        self.facts["from_listing"] = [HeadCount.label]
        return self.listed_people

    @abstractmethod
    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        """Noisy answers to several queries, from one pass over the rows."""

    def _pay(self, spends: list[Spend]) -> None:
        price = total([spend.budget for spend in spends])
        if price.currency != self._left.currency or price.units > self._left.units:
            raise RefusedError("This step needs more budget than was paid for.")
        self._left -= price
        self.spends += spends


class Chooser(Measurer):
    """A curator that sees all the rows, and so can also select privately."""

    @abstractmethod
    def choose(self, scores: Scores, budget: Budget, count: int = 1) -> list[int]:
        """The indices of `count` different candidates, drawn one after another on equal shares of `budget`."""


class Curator(Chooser):
    def __init__(
        self, mapper: Mapper, paid: Budget, journal: Journal, paid_delta: float = 0, source: NoiseSource | None = None
    ) -> None:
        """`source` is for tests and benchmarks; nothing that a user can set reaches it."""
        super().__init__(mapper.schema, paid)
        self._mapper = mapper
        self._journal = journal
        self._source = source or ExactNoise()
        self._delta_left = Fraction(paid_delta)
        self._step = 0
        self._scored: dict[Query, np.ndarray] = {}

    def begin_stage(self, paid: Budget, journal: Journal) -> None:
        """From here on it may spend `paid`, and no more. Stages in one journal follow each other there."""
        if journal is not self._journal:
            self._journal, self._step = journal, 0
        self._left = paid

    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        return self._measure(queries, budgets, lambda: self._exact(queries))

    def measure_gains(self, gains: Sequence[ClippedGain], budgets: Sequence[Budget]) -> list[Measurement]:
        """A noisy number for each table. The tables themselves are never given out."""

        def exact() -> list[np.ndarray]:
            tables = [gain.table for gain in gains]
            self._scored |= dict(zip(tables, self._exact(tables), strict=True))  # they come back next round
            return [gain.of(self.schema, self._scored[gain.table]) for gain in gains]

        return self._measure(gains, budgets, exact)

    def _measure(
        self, queries: Sequence[Query | ClippedGain], budgets: Sequence[Budget], exact: Callable[[], list[np.ndarray]]
    ) -> list[Measurement]:
        pairs = list(zip(queries, budgets, strict=True))
        self._pay([Spend(query.label, budget) for query, budget in pairs])
        noises = [Noise.bought(budget, query.sensitivity(self.schema)) for query, budget in pairs]

        def draw() -> list[Any]:
            return [self._source.add(sums, noise).tolist() for sums, noise in zip(exact(), noises, strict=True)]

        answers = self._once(["measure", [[query.to_json(), budget.units] for query, budget in pairs]], draw)
        return [
            Measurement(np.array(answer, dtype=np.int64), noise, query.unit(self.schema))
            for answer, noise, query in zip(answers, noises, queries, strict=True)
        ]

    def choose(self, scores: Scores, budget: Budget, count: int = 1) -> list[int]:
        self._pay([Spend(scores.label, budget)])
        selection = Selection.bought(budget.split(*[1] * count)[0], scores.sensitivity(self.schema), scores.monotonic)

        def draw() -> list[int]:
            exact = self._exact(scores.queries)
            self._scored = dict(zip(scores.queries, exact, strict=True))  # most candidates come back next round
            values = scores.scores(self.schema, exact)
            left = list(range(len(values)))
            return [left.pop(self._source.select(values[left], selection)) for _ in range(count)]

        chosen: list[int] = self._once(["choose", scores.to_json(), budget.units, count], draw)
        return chosen

    def choose_tree(self, layer: Conjunctions, log_prior: np.ndarray, budget: Budget) -> Shape:
        """The layer's tree, with a subtree drawn at each of its roots. A row is under one root, so all cost as one."""
        self._pay([Spend(layer.label, budget)])
        selection = Selection.bought(budget, layer.most_rows(self.schema), monotonic=True)
        choice = TreeChoice(selection, tuple(layer.roots), tuple(log_prior.tolist()))
        request = ["choose_tree", layer.to_json(), choice.log_prior, budget.units]
        grown = self._once(request, lambda: self._source.grow(self._mapper.sums([layer])[0], choice))
        return tuple(sorted([*layer.tree, *((node, split) for node, split in grown)]))

    def find_keys(self, column: str, budget: Budget, delta: float) -> Found:
        """The categories that are common enough to name, and the groups of rarer codes."""
        if not 0 < delta <= self._delta_left:
            raise RefusedError("Finding categories needs more δ than was paid for.")
        self._pay([Spend(f"categories of {column}", budget)])
        self._delta_left -= Fraction(delta)
        searches = Searches.bought(column, budget, delta)

        def draw() -> list[list[Any]]:
            with_codes = int(self._mapper.sums([PeopleWithCodes(column)])[0])
            found = searches.run(self._mapper.key_counts, with_codes, self._source)
            return [[*pair, "group"] if pair[0] in found.groups else [*pair] for pair in found.people.items()]

        named = self._once(["find_keys", column, budget.units, delta], draw)
        return Found({name: people for name, people, *_ in named}, tuple(name for name, _, *group in named if group))

    def _once(self, request: list[Any], draw: Callable[[], Any]) -> Any:
        """The step's one answer. It is in the journal before anyone sees it, and a rival worker's answer wins."""
        digest = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        step, self._step = self._step, self._step + 1
        entry = self._journal.read(step) or self._journal.write(step, Entry(digest, draw()))
        if entry.request != digest:
            raise ChangedQueryError(step)
        return entry.answer

    def _exact(self, queries: Sequence[Query]) -> list[np.ndarray]:
        new = [query for query in queries if query not in self._scored]
        known = {**self._scored, **dict(zip(new, self._mapper.sums(new) if new else [], strict=True))}
        return [known[query] for query in queries]
