"""A ranking that measures its own tables."""

import math

import numpy as np

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.marginals import Marginal
from mechanisms.products.attribute_ranking.classifiers import Attributes, Simulations
from mechanisms.products.attribute_ranking.gains import by_class, label_tables
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.posterior import Layout, draw_tables
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.model import Schema

_MOST_CHAINS, _LEAST_CHAINS, _CELLS_A_SWEEP = 20, 4, 15_000  # more steady the confidences, and take longer
_VALUE_PRIOR, _RARE_VALUE_PRIOR = 0.25, 0.03  # higher evens out noisy values; chosen on the benchmark's tables
_EXPOSURE_A_TABLE = 10  # see `measure_contributions`; a table has about twice as many cells
_TINY = 1e-12
_SHARPENING = 1.2  # real tables are ranked rightly more often than tables drawn from the prior and the noise
_SIZE_POWER = {Currency.EPSILON: 1 / 2, Currency.RHO: 2 / 3}  # higher gives more to tables of many values


def shares_of(budget: Budget, schema: Schema, queries: list[Marginal]) -> tuple[Budget, ...]:
    """A table of few values needs less budget for the same error."""
    return budget.split(*((query.shape(schema)[0] - 2) ** _SIZE_POWER[budget.currency] or 1 for query in queries))


def measure(
    curator: Curator, schema: Schema, budget: Budget, options: RankingOptions, rng: np.random.Generator
) -> tuple[Attributes, Simulations]:
    exposure = _EXPOSURE_A_TABLE * math.sqrt(len(schema.columns) - 1)
    queries = label_tables(schema, options.label, measure_contributions(curator, budget, exposure).bound)
    answers = curator.measure_each(queries, shares_of(curator.left, schema, queries))
    tables = [by_class(query, schema, answer.values) for query, answer in zip(queries, answers, strict=True)]
    names = [query.axes[0].column for query in queries]
    priors = [_prior(schema[name], len(table)) for name, table in zip(names, tables, strict=True)]
    layout, noisy = Layout([answer.noise for answer in answers], priors), np.concatenate(tables).astype(float)
    chains = int(np.clip(_CELLS_A_SWEEP // noisy.size, _LEAST_CHAINS, _MOST_CHAINS)) // 2 * 2  # for two equal halves
    possible, strengths = draw_tables(layout, np.repeat(noisy[None], chains, axis=0), rng)
    _, simulated = draw_tables(layout, layout.noised(possible, rng), rng)
    estimate, spread = strengths.mean(axis=(0, 1)).tolist(), strengths.std(axis=(0, 1)).tolist()
    known = Attributes(names, layout.sizes, [True] * len(names), estimate, estimate, spread)
    # A simulation has one chain, which explores less than the many behind the real spread.
    widening = np.sqrt((strengths.var(axis=(0, 1)) + _TINY) / (strengths.var(axis=0).mean(axis=0) + _TINY))
    widening *= _SHARPENING
    return known, Simulations(layout.strengths(possible), simulated.mean(axis=0), simulated.std(axis=0) * widening)


def _prior(field: Field, values: int) -> np.ndarray:
    """Most columns have no missing values, and none outside their categories."""
    prior = np.full(values, _VALUE_PRIOR)
    has_spare = OTHER in field.categories and field.is_category and OTHER not in (field.constraints.enum or ())
    prior[-2 if has_spare else -1 :] = _RARE_VALUE_PRIOR
    return prior
