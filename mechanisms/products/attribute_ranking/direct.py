"""A ranking that measures each attribute's gain, in rounds that spend most where the order is still in doubt."""

import math

import numpy as np

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.clipped_gain import ClippedGain
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.marginals import Marginal
from mechanisms.products.attribute_ranking.class_counts import ClassCounts, estimate_classes
from mechanisms.products.attribute_ranking.classifiers import Attributes, Model
from mechanisms.products.attribute_ranking.gains import label_tables
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.posterior import Posterior, Round
from mechanisms.products.shared.labels import features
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


def measure(
    curator: Curator, schema: Schema, budget: Budget, options: RankingOptions, rng: np.random.Generator
) -> Model:
    fields = features(schema, options.label)
    people = measure_contributions(curator, budget, _EXPOSURE_AN_ATTRIBUTE * math.sqrt(len(fields)))
    tables = label_tables(schema, options.label, people.bound)
    classes = _count_classes(curator, tables[0])
    values, rounds = np.array([_values_in_use(field) for field in fields]), []
    posterior = Posterior(classes, values, [])
    for share in curator.left.split(*_ROUNDS[budget.currency]):
        rounds.append(_measure_round(curator, tables, classes, posterior, share))
        posterior = Posterior(classes, values, rounds)
    left_out = people.surplus / max(people.surplus + people.kept, 1) + classes.hidden
    possible = posterior.draw(_DRAWS, rng) * rng.lognormal(0, _LEFT_OUT_ERROR * left_out, (_DRAWS, len(fields)))
    names, sizes = [field.name for field in fields], [table.shape(schema)[0] for table in tables]
    estimate, spread = posterior.mean.tolist(), possible.std(axis=0).tolist()
    return Attributes(names, sizes, [True] * len(names), estimate, estimate, spread), possible


def _count_classes(curator: Curator, table: Marginal) -> ClassCounts:
    query = Marginal(table.axes[1:], bound=table.bound)
    classes = query.shape(curator.schema)[0] - 1
    share = round(min(_CLASS_SHARE * math.sqrt(classes - 1), _MOST_CLASS_SHARE), 3)
    return estimate_classes(curator.measure(query, curator.left.share(share)))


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
    seen, deviations = np.array([(answer.values, answer.noise.deviation) for answer in answers]).T / classes.rows
    return Round(clips, seen, deviations, budget.currency is Currency.RHO)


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
