"""A membership attack on a product, and the lower bound on ε that it proves.

The attacker knows everyone else's rows and the target's, and sees every noisy answer of one or several orders. The
statistic is the log-likelihood ratio of those answers.
"""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache, partial, partialmethod
from itertools import count
from unittest.mock import patch

import numpy as np
from scipy.stats import beta

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Currency, Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import PeriodMapper, ThreadMapper
from mechanisms.privacy.noise import NoiseSource
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.running import fit_stages
from mechanisms.schema.periods import Period
from mechanisms.trials.examples import write_example
from mechanisms.trials.neighbours import Neighbours
from tests.support.noise_sources import NoNoise
from tests.support.sharing import Shelf
from tests.support.table_orders import LINEAR, LOGISTIC

HALF = Decimal("0.5")


@dataclass(frozen=True)
class Case:
    product: str
    kind: str = "table"
    options: dict = field(default_factory=dict)
    orders: tuple = ((1, {}),)
    """Each order's share of the claim, and its further options. The ledger is charged the claim for them all."""
    rows: int = 60
    asks: str = ""
    """A step that every run must take, or else the case would miss the path that it is named for."""


RISING = ((HALF, {}), (1, {}))
"""The second reads the first's answers back, and is charged only the difference."""
WEEKLY = tuple((HALF, {"period": days}) for days in ("2024-03-04/2024-03-10", "2024-03-11/2024-03-17"))
"""What a subscription with `own_period` orders of two versions that have the same people."""
CASES = {
    **{f"{name}/{kind}": Case(name, kind) for name, product in PRODUCTS.items() for kind in product.takes},
    "dp-where/mobility": Case("synthetic-mobility", "mobility", {"method": "dp-where"}),
    "regression/linear": Case("regression", options=LINEAR),
    "regression/logistic": Case("regression", options=LOGISTIC),
    "synthetic-table/histories": Case("synthetic-table", rows=3_000, asks="of the first row, by person"),
    **{
        f"{name}/continued": Case(name, product.takes[0], orders=RISING)
        for name, product in PRODUCTS.items()
        if product.extend
    },
    "zone-counts/subscription": Case("zone-counts", "mobility", orders=WEEKLY),
}
TAIL = 0.025  # for each of the two rates


class TenthOfTheNoise(NoiseSource):
    """The planted fault."""

    def __init__(self, source):
        self.source = source

    def add(self, exact, noise):
        return self.source.add(exact, replace(noise, scale=noise.scale / 10))

    def select(self, scores, selection):
        return self.source.select(scores, replace(selection, scale=selection.scale / 10))


class Likelihood(NoiseSource):
    """Sums the log-likelihood of the outcomes, but for a constant. With no `source`, it takes another's outcomes."""

    def __init__(self, outcomes, source=None):
        self.outcomes, self.source, self.log = outcomes, source, 0.0

    def add(self, exact, noise):
        outcome = self._outcome(lambda: self.source.add(exact, noise))
        away = np.abs(outcome - exact) / noise.scale
        self.log -= (away**2 / 2 if noise.currency is Currency.RHO else away).sum()
        return outcome

    def select(self, scores, selection):
        """Permute-and-flip is taken for the exponential mechanism. That can only weaken the attack."""
        outcome = self._outcome(lambda: self.source.select(scores, selection))
        self.log -= np.logaddexp.reduce((scores - scores[outcome]) / selection.scale)
        return outcome

    def _outcome(self, draw):
        if not self.source:
            return self.outcomes.popleft()
        self.outcomes.append(draw())
        return self.outcomes[-1]


class Watched(Curator):
    """Puts each question that draws noise to the neighbouring data set too, to learn how likely the answer is there."""

    def __init__(self, other, there, mapper, paid, journal, source):
        super().__init__(mapper, paid, journal, source=source)
        self.shadow, self._drawn = Curator(other, paid, MemoryJournal(), source=there), there.outcomes

    def begin_stage(self, paid, journal):
        super().begin_stage(paid, journal)
        self.shadow.begin_stage(paid, MemoryJournal())

    def _ask_both(self, method, *question, **more):
        answer = getattr(super(), method)(*question, **more)
        if self._drawn:
            getattr(self.shadow, method)(*question, **more)
        return answer

    measure_each = partialmethod(_ask_both, "measure_each")
    measure_gains = partialmethod(_ask_both, "measure_gains")
    choose = partialmethod(_ask_both, "choose")
    choose_tree = partialmethod(_ask_both, "choose_tree")


class Remembering(ThreadMapper):
    """Most questions come again in every run, and tiny data needs no threads."""

    def __init__(self, schema, openers):
        super().__init__(schema, openers)
        self._answer = lru_cache(512)(lambda query: ThreadMapper.sums(self, [query])[0])

    def sums(self, queries):
        return [self._answer(query) for query in queries]

    def each(self, work):
        return (self._run(work, number) for number in range(len(self._openers)))


class Game:
    """One case, on tiny data with and without the extreme person who moves its answers most."""

    def __init__(self, name, epsilon, delta, folder, people=None):
        case, example = CASES[name], folder / "example.csv"
        neighbours = Neighbours(example, write_example(case.kind, example, declared=True, rows=case.rows), folder)
        self.product, self.schema, self.delta, self._asks = PRODUCTS[case.product], neighbours.schema, delta, case.asks
        options = neighbours.options(self.product, case.options)
        self.orders = [
            (share * epsilon, self.product.parse_options(options | more, self.schema)) for share, more in case.orders
        ]
        self.claim, self._seeds = Terms(delta).cost(epsilon), count()
        self.without = self._stored(neighbours.without, folder / "without")
        added = {
            each: self._stored(neighbours.with_person(each), folder / each) for each in people or neighbours.people
        }
        self.person = max(added, key=lambda each: self._evidence(added[each], self.without, NoNoise()))
        self.with_person = added[self.person]

    def lower_bound(self, source, runs):
        """From `runs` runs, half with the person. A quarter as many again choose the threshold."""
        threshold, sign = best_test(*self._play(source, runs // 8), self.delta)
        inside, outside = self._play(source, runs // 2)
        return max(0.0, float(proven(*((inside, outside) if sign > 0 else (-outside, -inside)), threshold, self.delta)))

    def evidence(self, source):
        """From one run with the person."""
        return self._evidence(self.with_person, self.without, source)

    def _play(self, source, runs):
        """The log-likelihood ratios for "the person is in", from runs with them and from runs without."""
        inside = [self.evidence(source) for _ in range(runs)]
        outside = [-self._evidence(self.without, self.with_person, source) for _ in range(runs)]
        return np.array(inside), np.array(outside)

    def _evidence(self, mapper, other, source):
        outcomes, shelf = deque(), Shelf(mapper, self.delta, next(self._seeds))
        here, there = Likelihood(outcomes, source), Likelihood(outcomes)
        for epsilon, options in self.orders:
            seen = PeriodMapper(other, Period.read(options.period, self.schema)) if options.period else other
            _, stages = shelf.staged(self.product, epsilon, options)
            with patch("mechanisms.releases.running.Curator", partial(Watched, seen, there)):
                run = fit_stages(self.product, options, mapper, stages, source=here)
            assert any(self._asks in spend.label for spend in run.curator.spends), f"no step has {self._asks!r}"
        assert not outcomes, "the attacker missed an answer"
        assert shelf.charged <= self.claim.units, "the ledger was charged more than the claim"
        return here.log - there.log

    def _stored(self, file, folder):
        return Remembering.over_files(self.schema, ingest(file, self.schema, folder).partitions)


def proven(positives, negatives, threshold, delta, tail=TAIL):
    """DP demands that the true rate ≤ e^ε × the false rate + δ. Each rate is taken at its Clopper-Pearson limit."""
    hits, false_alarms = (np.count_nonzero(values > threshold) for values in (positives, negatives))
    least = beta.ppf(tail, hits, len(positives) - hits + 1) if hits else 0
    most = beta.isf(tail, false_alarms + 1, len(negatives) - false_alarms) if false_alarms < len(negatives) else 1
    return math.log((least - delta) / most) if least > delta else -math.inf


def best_test(inside, outside, delta):
    """The threshold that proves most, and 1 if it finds the person or -1 if it finds their absence."""
    values = np.unique([*inside, *outside])
    cuts = np.quantile((values + np.append(values[1:], values[-1])) / 2, np.linspace(0, 1, 101))
    tests = [(proven(inside, outside, cut, delta), cut, 1) for cut in cuts]
    tests += [(proven(-outside, -inside, -cut, delta), -cut, -1) for cut in cuts]
    return max(tests)[1:]
