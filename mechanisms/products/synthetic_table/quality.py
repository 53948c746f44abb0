"""The buyer's quality report: how far the model is from the real table, judged by the noisy measurements alone."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.format_versions import Format
from mechanisms.privacy.made_columns import Distance, Level, Phase
from mechanisms.products.synthetic_table.certainties.words import learned_in_words
from mechanisms.products.synthetic_table.mixture import marginal
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.scoring import blur, scoring_bins
from mechanisms.products.synthetic_table.tables import Fitted

FORMAT = Format(version=1)
FILE = "quality.json"
_DRAWS = 100  # more steady the stated error, and cost only time
_NOISE_LEFT = 0.3  # pooling measurements removes much of each one's noise, but seldom more than the rest

Interval = tuple[float, float]


def write_quality(fitted: Fitted, rng: np.random.Generator, out: Path) -> None:
    tables = [fitted, *filter(None, [fitted.people])]
    errors = dict(error for table in tables for error in _column_errors(table, rng))
    columns = [(field.name, errors[field.name]) for field in fitted.model.schema.columns]
    relations = [error for table in tables for error in _relation_errors(table, rng)]
    report = {
        "format": FORMAT.version,
        "one_way_error": _shown(*np.mean([interval for _, interval in columns], axis=0)),
        "columns": [{"column": name, **_shown(*interval)} for name, interval in columns],
        "relations": [
            {"columns": [name.strip() for name in names], **_shown(*interval)} for names, interval in relations
        ],
        "unrelated_columns": _unrelated(tables),
        "history": _history(fitted.model),
        "rules": learned_in_words(fitted.model),
    }
    (out / FILE).write_text(json.dumps(report, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _history(model: TableModel) -> dict[str, Any] | None:
    """What ties a made-up person's rows together, column by column."""
    if not (history := model.history):
        return None
    fixed, levels = history.view.kept or (), [made.axis.column for made in model.made if isinstance(made, Level)]
    open_names = [field.name for field in model.schema.columns if field.name not in (history.order, *fixed)]
    follows = {made.follower for made in model.made if isinstance(made, Distance)}
    leaning = [name for name in open_names if model.named[name].odds.size or model.named[name].repeats]
    return {
        "order": history.order,
        "fixed": list(fixed),
        "with_a_level": levels,
        "following_the_row_before": leaning,
        "with_no_past": [name for name in open_names if name not in (*levels, *leaning, *follows)],
    }


def _unrelated(tables: list[Fitted]) -> list[str]:
    """The columns that vary, and were measured with no other. The copy draws each as if it had no relations."""
    model = tables[0].model
    sources = {made.name: made.axis.column for made in model.made if isinstance(made, Level)}
    sources |= {made.name: made.column for table in tables for made in table.model.made if isinstance(made, Phase)}
    sets = [{sources.get(name, name) for name in names} for table in tables for names in table.model.measured]
    related = {name for names in sets if len(names) > 1 for name in names}
    distances = [made for table in tables for made in table.model.made if isinstance(made, Distance)]
    related |= {name for each in distances for name in (each.anchor, each.follower)}
    varying = {name for table in tables for name, each in table.counted.items() if np.count_nonzero(each.shares) > 1}
    names = [field.name for field in model.schema.columns]
    return [name for name in names if name in varying - related] if len(names) > 1 else []


def _column_errors(fitted: Fitted, rng: np.random.Generator) -> list[tuple[str, Interval]]:
    model, errors = fitted.model, []
    for name, counted in fitted.counted.items():
        column, axis, measured = model.named[name], counted.axis, counted.measured
        coarse = np.bincount(column.merged, column.fine_shares)
        shares = column.fine_shares * (column.factor.mean(axis=1) / np.maximum(coarse, 1e-12))[column.merged]
        bins = scoring_bins(model.widened, axis)
        deviation = measured.noise.deviation * np.sqrt(np.bincount(bins)) / counted.rows
        seen = np.bincount(bins, measured.values) / counted.rows
        low, high = _interval(np.bincount(bins, shares), seen, deviation, rng)
        errors.append((axis.column, (low, min(math.hypot(high, blur(model.widened, axis, shares)), 1))))
    return errors


def _relation_errors(fitted: Fitted, rng: np.random.Generator) -> list[tuple[list[str], Interval]]:
    """In the cells that were measured. Of a set that was measured twice, the later measurement is taken."""
    names, errors = [field.name for field in fitted.model.widened.columns], []
    for columns, seen in {tuple(sorted(seen.columns)): seen for seen in fitted.joints}.items():
        factors = [pool @ fitted.model.columns[at].factor for at, pool in zip(seen.columns, seen.pools, strict=True)]
        shares = marginal(factors, range(len(factors))).ravel()
        interval = _interval(shares, seen.shares.ravel(), np.sqrt(seen.variance), rng)
        errors.append(([names[at] for at in columns], interval))
    return errors


def _interval(
    shares: np.ndarray, seen: np.ndarray, deviation: float | np.ndarray, rng: np.random.Generator
) -> Interval:
    """Bounds on the total-variation distance between `shares` and the truth, of which `seen` is a noisy copy.

    At worst, the noise hid errors as large as itself. At best, only the misfit that noise cannot explain is real,
    or a part of the noise that the model took for fact.
    """
    noise = rng.normal(0, deviation, (_DRAWS, len(shares)))
    worst = np.quantile(_distance(shares, seen + noise), 0.95)
    little, much = np.quantile(_distance(shares, shares + noise), [0.05, 0.95])
    unexplained = np.sqrt(max(float(_distance(shares, seen)) ** 2 - much**2, 0))
    return min(max(unexplained, _NOISE_LEFT * little), worst), worst


def _distance(shares: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Summed where `shares` has too much, so that noise in the many empty cells does not count."""
    return np.asarray(np.clip(shares - others, 0, shares).sum(axis=-1))


def _shown(low: float, high: float) -> dict[str, float]:
    return {"low": round(float(low), 5), "high": round(float(high), 5)}
