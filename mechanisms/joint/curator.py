"""The curator of a joint release. It sees only what owners send, which already has their noise."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mechanisms.joint.steps import MAX_VALUE, Load, Step, StepAnswer
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer, Spend
from mechanisms.privacy.during import During
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Query
from mechanisms.releases.query_rules import Rules, with_periods
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period

Ask = Callable[[Step], Sequence[StepAnswer]]
"""Sends a step to every owner, and gives their answers in a fixed order."""


class BadAnswerError(Exception):
    """An owner's answer does not fit the step."""


class JointCurator(Measurer):
    """Owners keep the journals. A retry asks the same steps again, and gets the same answers."""

    def __init__(self, schema: Schema, paid: Budget, ask: Ask, rules: Rules, period: Period | None = None) -> None:
        super().__init__(period.narrowed(schema) if period else schema, paid)
        self._ask, self._rules = ask, with_periods(rules)
        self._whole, self._period = schema, period
        self._owners = paid.owners
        self._step = 0

    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        pairs = list(zip(queries, budgets, strict=True))
        self._pay([Spend(query.label, budget) for query, budget in pairs])
        asked = [During(self._period, query) if self._period else query for query in queries]
        sums = [each for part in self._parts(asked) for each in self._summed(asked[part], budgets[part])]
        return [
            Measurement(each, Noise.bought(budget, query.sensitivity(self.schema)), query.unit(self.schema))
            for each, (query, budget) in zip(sums, pairs, strict=True)
        ]

    def _parts(self, queries: Sequence[Query]) -> Iterator[slice]:
        """As few steps as owners will accept."""
        start, load = 0, Load()
        for at, query in enumerate(queries):
            own = Load.of(query, self._whole, self._rules)
            load += own
            if not load.fits_a_step and at > start:
                yield slice(start, at)
                start, load = at, own
        yield slice(start, None)

    def _summed(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[np.ndarray]:
        step = Step(number=self._step, queries=[q.to_json() for q in queries], units=[b.units for b in budgets])
        self._step += 1
        shapes, answers = [query.shape(self._whole) for query in queries], self._ask(step)
        if len(answers) != self._owners:
            raise BadAnswerError(f"Step {step.number} got {len(answers)} answers from {self._owners} owners.")
        for owner, answer in enumerate(answers, start=1):
            if answer.number != step.number or list(map(len, answer.values)) != list(map(math.prod, shapes)):
                raise BadAnswerError(f"Owner {owner} answered step {step.number} in the wrong shape.")
            if any(max(map(abs, cells)) > MAX_VALUE for cells in answer.values):
                raise BadAnswerError(f"Owner {owner} answered step {step.number} with an impossibly large number.")
        return [
            np.array([answer.values[at] for answer in answers], np.int64).sum(axis=0).reshape(shape)
            for at, shape in enumerate(shapes)
        ]
