"""A ranking from a synthetic table that the buyer owns.

A synthetic table errs in two ways. Noise and sampling move what was measured, and a relation that was never measured
is missing, but for what other columns carry. Both are simulated, to draw the strengths that the raw data could have.
"""

import math
from pathlib import Path
from statistics import median_low

import numpy as np
from scipy.special import entr

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import UNITS, Budget
from mechanisms.privacy.noise import Noise
from mechanisms.products.attribute_ranking.classifiers import Attributes, Model
from mechanisms.products.attribute_ranking.gains import strength
from mechanisms.products.attribute_ranking.synthetic import released_tables
from mechanisms.products.shared.labels import features
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.releases.manifest import read_manifest

_DRAWS, _NOISY_COPIES = 4000, 32  # more steady the confidences, and take longer
_MISSED, _MISSED_SHAPE = 0.3, 9.0  # the prior of an unmeasured relation's strength, under heavy noise
_HALF_MISSED_BLUR = 0.012  # with less noise, a strong relation would have been chosen; fitted on the tuning half
_LEAST_BLUR = 0.004  # even with no noise, only so many relations are measured
_MISSED_IF_MEASURED = 0.6  # the synthesizer merges cells, which hides some of a relation
_LAST_RELATIONS = 9  # more outvote more wishes, and reach back into the noisier stages of smaller orders
_CARRIED_ERROR = 0.25  # how far off, in proportion, a relation is that only other columns carry
_UNSEEN_ENTROPY = 0.2  # of rare values, which a synthetic table loses


def infer(source: Path, label: str, rng: np.random.Generator) -> Model:
    model = TableModel.load(source)
    tables = released_tables(source, model.schema, label)
    names = [field.name for field in features(model.schema, label)]
    groups = model.measured + (model.history.people.measured if model.history else [])
    measured = [any(name in group and label in group for group in groups) for name in names]
    blur = _marginal_noise(source, model).deviation / model.rows
    truth = np.column_stack([_possible(*each, blur, rng) for each in zip(tables, measured, strict=True)])
    estimate, spread = truth.mean(axis=0), truth.std(axis=0)
    seen, values = [float(strength(table)) for table in tables], [len(table) for table in tables]
    return Attributes(names, values, measured, seen, estimate.tolist(), spread.tolist()), truth


def _marginal_noise(source: Path, model: TableModel) -> Noise:
    """The synthesizer's last relations get about the same budget each, but for a few that the buyer wished."""
    manifest = read_manifest(source)
    currency, owners = manifest.budget.currency, len(manifest.joint.datasets) if manifest.joint else 1
    counts = [step for step in manifest.steps if step.step.startswith("counts of ")] or manifest.steps
    relations = [step for step in counts if " × " in step.step][-_LAST_RELATIONS:] or counts[-1:]
    budget = Budget(currency, max(1, round(median_low(getattr(step, currency) for step in relations) * UNITS)), owners)
    rows = manifest.bounding.rows_a_person if manifest.bounding else model.schema.max_rows
    return Bound(rows).noise(model.schema, budget)


def _possible(table: np.ndarray, measured: bool, blur: float, rng: np.random.Generator) -> np.ndarray:
    """Strengths that the raw table could have. `blur` is the noise in a measured cell, as a share of all rows."""
    rows, seen = max(table.sum(), 1), strength(table)
    copies = rng.poisson(table, (_NOISY_COPIES, *table.shape)).astype(float)
    if measured:
        copies += rng.normal(0, blur * rows, copies.shape) * (table.sum(axis=1, keepdims=True) > blur * rows)
    error = np.sqrt(np.mean((strength(np.maximum(copies, 0)) - seen) ** 2) + 1 / (2 * rows))
    freedom = math.prod(max(int(np.count_nonzero(table.sum(axis=axis))) - 1, 0) for axis in (0, 1))
    kept = np.sqrt(max(seen**2 - freedom / (2 * rows), 0))  # sampling alone gives many values some gain
    shown = rng.normal(kept, np.hypot(error, 0 if measured else _CARRIED_ERROR * kept), _DRAWS)
    of_label, of_values = (entr(table.sum(axis=axis) / rows).sum() + _UNSEEN_ENTROPY for axis in (0, 1))
    scale = _MISSED / (1 + _HALF_MISSED_BLUR / (blur + _LEAST_BLUR)) * of_label**0.5 * of_values**0.25
    missed = scale * rng.gamma(_MISSED_SHAPE, 1 / _MISSED_SHAPE, _DRAWS)
    return np.asarray(np.hypot(shown, missed * (_MISSED_IF_MEASURED if measured else 1)))
