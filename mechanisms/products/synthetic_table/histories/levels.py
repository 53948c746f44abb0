"""A person's own level in a column: their mean rank in a number, or their usual category."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.made_columns import MOST_SCORE, Level
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.histories.roles import names_a_moment
from mechanisms.products.synthetic_table.histories.successions import Changes, pooled
from mechanisms.products.synthetic_table.survey import pooled_axis

_LEAST_KINSHIP, _MOST_LEVELS = 0.05, 6  # more levels keep more of a person, and each is one more column to count
_LONG_ENOUGH = 0.3  # the share of rows in histories of four or more; below it, the row before says nearly all
_VERY_LONG = 20  # mean rows a person, from which a level shows a likeness that is too faint to see between two rows
_SCORES_A_DEVIATION = 4  # more tell levels apart that the mixture's cells could not
_MOST_USUAL = 12  # categories that can be a person's level; the rest share one
_TELLING, _FEWEST_TELLING = 3, 100  # rows of a person whose level says much, and how many such people it takes
_FITS = 40


def choose_levels(
    people: Contributions, coarse: Mapping[str, Coarsening], changes: Mapping[str, Changes]
) -> tuple[Level, ...]:
    """`changes` has the columns that may have one, those first in which a row is most like the one before."""
    rows = people.by_size * np.arange(1, len(people.by_size) + 1)
    if rows[3:].sum() < _LONG_ENOUGH * rows.sum():
        return ()
    are_very_long = rows.sum() > _VERY_LONG * people.by_size.sum()
    names = [
        name
        for name, each in changes.items()
        if each.kinship > _LEAST_KINSHIP or each.of_visit or (are_very_long and coarse[name].axis.cuts)
    ]
    return tuple(_level(coarse[name]) for name in [n for n in names if not names_a_moment(n)][:_MOST_LEVELS])


def _level(coarse: Coarsening) -> Level:
    """A number's cells score by their rank on a normal scale, so that no tail sways a person's mean."""
    shares, ranges = coarse.shares, coarse.axis.merged[: len(coarse.axis.cuts) + 1]
    if not coarse.axis.cuts:
        return Level(pooled_axis(coarse.axis, pooled(coarse, _MOST_USUAL)))
    ordinary = shares[: max(ranges) + 1] + 1e-9
    scores = ndtri((np.cumsum(ordinary) - ordinary / 2) / ordinary.sum()) * _SCORES_A_DEVIATION
    whole: Sequence[int | None] = np.clip(np.rint(scores), -MOST_SCORE, MOST_SCORE).astype(int).tolist()
    return Level(pooled_axis(coarse.axis, np.arange(len(shares))), (*whole, *[None] * (len(shares) - len(whole))))


def implied(
    level: Level, of_rows: np.ndarray, cells: np.ndarray, weights: np.ndarray, coarse: Coarsening
) -> np.ndarray:
    """The shares of rows by their person's level (`of_rows`, in `cells`) and their own cell, with no measurement.

    The rows at a level have that level as their mean score. Of all tables in which they do, this is the most even.
    """
    scores, has_level = np.array(level.scores, float), ~np.isnan(of_rows)
    scored, scores, shares = ~np.isnan(scores), np.nan_to_num(scores), coarse.shares + 1e-9
    by_level, levelled = (np.bincount(cells, each) / weights.sum() for each in (weights, weights * has_level))
    means = np.bincount(cells, weights * np.nan_to_num(of_rows)) / weights.sum() / (levelled + 1e-12)
    means += scores @ shares / (scored @ shares) - means @ levelled / (levelled.sum() + 1e-12)
    means = np.clip(means, scores[scored].min() + 0.1, scores[scored].max() - 0.1)
    table = np.outer(levelled, shares) + np.outer(by_level - levelled, ~scored) + 1e-12
    for _ in range(_FITS):
        within = table * scored / (table @ scored)[:, None]
        drawn = within @ scores
        slopes = np.clip((means - drawn) / (within @ scores**2 - drawn**2 + 0.1), -0.3, 0.3)
        table *= np.exp(slopes[:, None] * (scores - drawn[:, None]) * scored)
        table *= shares / table.sum(axis=0)
        table *= ((by_level + 1e-12) / table.sum(axis=1))[:, None]
    return np.asarray(table)


def persistence(levels: np.ndarray, sizes: np.ndarray, variance: float, fewest: int = _TELLING) -> float:
    """The covariance of two of a person's scores, from people's mean `levels`, in which chance has a part too."""
    usable = ~np.isnan(levels) & (sizes >= fewest)
    if usable.sum() < _FEWEST_TELLING:
        return 0
    by_chance = min(float(np.mean(1 / sizes[usable])), 0.99)
    return float(levels[usable].var() - variance * by_chance) / (1 - by_chance)
