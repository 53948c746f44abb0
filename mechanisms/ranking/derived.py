"""A ranking from a synthetic table that the buyer owns."""

from pathlib import Path

import numpy as np

from mechanisms.ranking.classifiers import Attributes, Simulations
from mechanisms.ranking.gains import strength
from mechanisms.ranking.synthetic import read_tables
from mechanisms.tables.model import TableModel

_SIMULATIONS = 200


def infer(source: Path, label: str, rng: np.random.Generator) -> tuple[Attributes, Simulations]:
    model = TableModel.load(source)
    tables = read_tables(source / "data.csv", model.schema, label)
    names = [field.name for field in model.schema.columns if field.name != label]
    measured = [any(name in group and label in group for group in model.measured) for name in names]
    seen = np.array([strength(table) for table in tables])
    truth = np.hypot(seen, rng.exponential(np.where(measured, 0.03, 0.12), (_SIMULATIONS, len(names))))
    estimate, spread = truth.mean(axis=0), truth.std(axis=0)
    values = [len(table) for table in tables]
    known = Attributes(names, values, measured, seen.tolist(), estimate.tolist(), spread.tolist())
    return known, Simulations(truth, np.broadcast_to(estimate, truth.shape), np.broadcast_to(spread, truth.shape))
