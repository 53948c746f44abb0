"""A membership attack on a product, and the lower bound on ε that it proves.

The attacker knows everyone else's rows and the target's, and sees every noisy answer in an order's journal. The
statistic is the log-likelihood ratio of those answers.
"""

import math
from collections import deque
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.stats import beta

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Currency, Terms
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.noise import NoiseSource
from mechanisms.products.registry import PRODUCTS
from mechanisms.trials.examples import write_example
from mechanisms.trials.neighbours import Neighbours
from tests.support.noise_sources import NoNoise

CASES = {
    **{f"{name}/{kind}": (name, kind, {}) for name, product in PRODUCTS.items() for kind in product.takes},
    "dp-where/mobility": ("synthetic-mobility", "mobility", {"method": "dp-where"}),
}
ROWS = 60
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
    """Puts each question to the neighbouring data set too, to learn how likely the same answer would be there."""

    def __init__(self, mapper, other, budget, source):
        outcomes = deque()
        self.here, self.there = Likelihood(outcomes, source), Likelihood(outcomes)
        super().__init__(mapper, budget, MemoryJournal(), source=self.here)
        self.shadow = Curator(other, budget, MemoryJournal(), source=self.there)

    def measure_each(self, *question):
        super().measure_each(*question)
        return self.shadow.measure_each(*question)

    def measure_gains(self, *question):
        super().measure_gains(*question)
        return self.shadow.measure_gains(*question)

    def choose(self, *question, **more):
        super().choose(*question, **more)
        return self.shadow.choose(*question, **more)

    def choose_tree(self, *question):
        super().choose_tree(*question)
        return self.shadow.choose_tree(*question)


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
    """One product, on tiny data with and without the extreme person who moves its answers most."""

    def __init__(self, case, epsilon, delta, folder, people=None):
        name, kind, given = CASES[case]
        example = folder / "example.csv"
        neighbours = Neighbours(example, write_example(kind, example, declared=True, rows=ROWS), folder)
        self.product, self.schema, self.delta = PRODUCTS[name], neighbours.schema, delta
        self.options = self.product.parse_options(neighbours.options(self.product, given), self.schema)
        self.budget, self.rng = Terms(delta).cost(epsilon), np.random.default_rng(0)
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

    def _play(self, source, runs):
        """The log-likelihood ratios for "the person is in", from runs with them and from runs without."""
        inside = [self._evidence(self.with_person, self.without, source) for _ in range(runs)]
        outside = [-self._evidence(self.without, self.with_person, source) for _ in range(runs)]
        return np.array(inside), np.array(outside)

    def _evidence(self, mapper, other, source):
        curator = Watched(mapper, other, self.budget, source)
        self.product.fit(curator, self.schema, self.budget, self.options, self.rng)
        return curator.here.log - curator.there.log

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
