"""A ranking that measures each attribute's gain, in rounds that spend most where the order is still in doubt."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.clipped_gain import ClippedGain
from mechanisms.privacy.contributions import Contributions, measure_contributions
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.pooling import last_rounds
from mechanisms.products.attribute_ranking.class_counts import ClassCounts, estimate_classes
from mechanisms.products.attribute_ranking.classifiers import Attributes, Model
from mechanisms.products.attribute_ranking.gains import label_tables
from mechanisms.products.attribute_ranking.posterior import Posterior, Round
from mechanisms.products.shared.labels import features
from mechanisms.products.shared.layouts import Answers
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_EXPOSURE_AN_ATTRIBUTE = 30  # see `measure_contributions`; better than 3 or 10 on three tables of several rows a person
_CLASS_SHARE, _MOST_CLASS_SHARE = 0.07, 0.3  # for two classes, and for many; flat from 0.04 to 0.12
# More rounds fit the clips better. Under ε, splitting the budget also adds noise.
_ROUNDS = {Currency.RHO: (0.3, 0.3, 0.4), Currency.EPSILON: (0.25, 0.75)}
_CLIPS = (2 ** np.arange(-5, 4.5, 0.5)).round(3)
_EVEN_PART = 0.2  # of a round; less leaves an attribute that noise has misplaced with no way back
_DOUBT_POWER = {Currency.RHO: 1, Currency.EPSILON: 0.5}  # under ε, the variance falls with the square of a share
_RANGES_IN_USE = 4  # numbers are often skewed, and tell about as much as a column of so many categories
_LEFT_OUT_ERROR = 0.3  # how far a strength moves, in proportion to the share of rows that did not count
_DRAWS = 2_000  # more steady the spreads


@dataclass(frozen=True)
class Gains:
    """All that has been measured."""

    schema: Schema
    label: str
    people: Contributions
    answers: Answers
    classes: ClassCounts
    rounds: tuple[Round, ...]

    @cached_property
    def posterior(self) -> Posterior:
        values = np.array([_values_in_use(field) for field in features(self.schema, self.label)])
        return Posterior(self.classes, values, self.rounds)

    def model(self, rng: np.random.Generator) -> Model:
        people, names = self.people, [field.name for field in features(self.schema, self.label)]
        left_out = people.surplus / max(people.surplus + people.kept, 1) + self.classes.hidden
        possible = self.posterior.draw(_DRAWS, rng) * rng.lognormal(0, _LEFT_OUT_ERROR * left_out, (_DRAWS, len(names)))
        sizes = [table.shape(self.schema)[0] for table in label_tables(self.schema, self.label)]
        estimate, spread = self.posterior.mean.tolist(), possible.std(axis=0).tolist()
        return Attributes(names, sizes, [True] * len(names), estimate, estimate, spread), possible


def measure(curator: Curator, budget: Budget, in_all: Budget, label: str, earlier: Gains | None = None) -> Gains:
    """`in_all` is `budget` and what the `earlier` gains cost."""
    schema = curator.schema
    kept = earlier if earlier and not earlier.answers.are_outgrown_by(budget) else None
    if kept:
        people, answers = kept.people, kept.answers.continued(curator, budget)
    else:
        exposure = _EXPOSURE_AN_ATTRIBUTE * math.sqrt(len(features(schema, label)))
        people = measure_contributions(curator, budget, exposure)
        answers = Answers(curator, budget, earlier.answers if earlier else None)
    tables = label_tables(schema, label, people.bound)
    classes = _count_classes(answers, tables[0])
    if kept and not kept.classes.has_the_classes_of(classes):
        classes = kept.classes  # a class at the edge of the noise is not worth all the earlier rounds
    known = Gains(schema, label, people, answers, classes, ())
    shares = curator.left.split(*_ROUNDS[budget.currency])
    # Under another bound, or with other classes, the earlier gains are those of other rows.
    if earlier and earlier.people.bound == people.bound and earlier.classes.has_the_classes_of(classes):
        known = replace(known, rounds=earlier.rounds)
        shares = last_rounds(in_all.split(*_ROUNDS[budget.currency]), curator.left) or (curator.left,)
    for share in shares:
        seen = _measure_round(curator, tables, classes, known.posterior, share)
        known = replace(known, rounds=(*known.rounds, seen))
    return known


def _count_classes(answers: Answers, table: Marginal) -> ClassCounts:
    query, curator = Marginal(table.axes[1:], bound=table.bound), answers.curator
    classes = query.shape(curator.schema)[0] - 1
    share = round(min(_CLASS_SHARE * math.sqrt(classes - 1), _MOST_CLASS_SHARE), 3)
    return estimate_classes(answers.measure_each([query], [curator.left.share(share)])[0])


def _values_in_use(field: Field) -> int:
    return len(field.constraints.enum or field.categories) if field.is_category else _RANGES_IN_USE


def _measure_round(
    curator: Curator, tables: list[Marginal], classes: ClassCounts, known: Posterior, budget: Budget
) -> Round:
    shares = budget.split(*_doubts(known, budget.currency))
    in_a_count = np.array([tables[0].bound.noise(curator.schema, share).deviation for share in shares])
    clips = _best_clips(known, in_a_count / classes.rows)
    gains = [ClippedGain(table, classes.weights, float(clip)) for table, clip in zip(tables, clips, strict=True)]
    answers = curator.measure_gains(gains, shares)
    seen, deviations = np.array([(answer.values, answer.noise.deviation) for answer in answers]).T
    return Round(classes, clips, seen, deviations, budget.currency is Currency.RHO)


def _doubts(posterior: Posterior, currency: Currency) -> np.ndarray:
    """How many pairs each attribute's own error leaves open. Whole numbers, so that a retry asks the same."""
    variances = posterior.variance[:, None] + posterior.variance + 1e-30
    close = np.exp(-((posterior.mean[:, None] - posterior.mean) ** 2) / variances / 2)
    np.fill_diagonal(close, 0)
    doubts = ((close * posterior.variance[:, None] / variances).sum(axis=1) + 1e-3) ** _DOUBT_POWER[currency]
    return np.asarray(np.rint(20 * (_EVEN_PART + (1 - _EVEN_PART) * doubts / doubts.mean())))


def _best_clips(posterior: Posterior, deviations: np.ndarray) -> np.ndarray:
    """A wider clip keeps more of a gain, and needs more noise."""
    learned = np.array([posterior.learned_from(clip, clip * deviations) for clip in _CLIPS])
    return np.asarray(_CLIPS[(learned / np.maximum(learned.max(axis=0), 1e-300)).round(9).argmax(axis=0)])
