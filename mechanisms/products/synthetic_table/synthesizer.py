"""Fits a table's model: first each column alone, then the relations between columns."""

import math

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import measure_contributions
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.queries import HeadCount
from mechanisms.products.synthetic_table.columns import count_columns, row_count
from mechanisms.products.synthetic_table.histories.fitting import fit_histories
from mechanisms.products.synthetic_table.relations import Given
from mechanisms.products.synthetic_table.tables import Fitted, Table, Wanted, fit_table
from mechanisms.schema.rules import declared_rules

_HEAD_COUNT_SHARE = 0.005  # small, since the count only plans the rest
_EXPOSURE_A_COLUMN = 30  # see `measure_contributions`; flat from 20 to 50 on four tables


def synthesize(curator: Measurer, budget: Budget, wanted: Wanted, rng: np.random.Generator) -> Fitted:
    names = [field.name for field in curator.schema.columns]
    people = measure_contributions(curator, budget, _EXPOSURE_A_COLUMN * math.sqrt(len(names)))
    if len(people.by_size) > 1:
        return fit_histories(curator, people, budget, wanted, rng)
    expected = people.kept or float(curator.measure(HeadCount(), budget.share(_HEAD_COUNT_SHARE)).values)
    alone = len(names) == 1 and not curator.schema.columns[0].is_time
    counted = count_columns(curator, people, expected, budget, alone)
    table = Table(curator, people, row_count(counted.values()), counted, declared_rules(curator.schema))
    table = table.with_pairs(budget).with_cycles(budget, names)
    table = table.planned(curator.left.share(1 - wanted.among(names).share), len(table.counted))
    return fit_table(table, curator.left, wanted, Given(), rng)
