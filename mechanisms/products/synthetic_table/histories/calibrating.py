"""Finds the odds by which rows lean on the row before, by drawing histories and correcting what they get wrong.

A person's traits and levels already make their rows alike, and columns that go together each carry the other's past.
Odds read straight from the measurements would count all that twice.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from mechanisms.privacy.made_columns import Level
from mechanisms.products.synthetic_table.draws import Draws, Rows
from mechanisms.products.synthetic_table.histories.levels import persistence
from mechanisms.products.synthetic_table.histories.nevers import Never
from mechanisms.products.synthetic_table.histories.successions import Changes, Classes
from mechanisms.products.synthetic_table.histories.walking import Frames, walk
from mechanisms.products.synthetic_table.model import ColumnModel, TableModel
from mechanisms.products.synthetic_table.values import Values

_ROUNDS_OF_SHARES, _ROUNDS_OF_CHANGES, _ROUNDS_OF_TABLES = 3, 4, 5  # more settle further, and each draws all frames
_LONGEST_RUN = 30  # of a person's rows; more show slower drifts, and are drawn one after another
_PACE, _PACE_OF_SHARES = 0.8, 0.5  # of a full correction; more overshoots where columns go together
_SLOWING, _HASTENING = 0.5, 1.2  # of a column's pace, after a correction that overshot, and after one that did not
_STEADYING = 5  # rows added to both sides of a ratio, so that a few drawn rows move no odds far
_CLEAR_ENOUGH = 0.02  # of all pairs; under more noise, a succession that seems never to occur may be common
_LEAST_ODDS, _GONE = 1e-4, 0.05  # a class that must shrink by more than the second cannot overshoot
_SWAYS, _FAINT = (0.3, 3), 0.02  # a level's least and most say, and a share of variance too small to correct
_DOUBT = 0.5  # about how far off, in proportion, a class is expected to be before it is measured


def calibrate(
    model: TableModel,
    frames: Frames,
    bound: int,
    changes: Mapping[str, Changes],
    tables: Mapping[str, Classes],
    nevers: Sequence[Never],
    rng: np.random.Generator,
) -> TableModel:
    """A person in `frames` counts for at most `bound` rows, as in the measurements."""
    whole, counted, frames = frames, np.minimum(frames.sizes, bound), frames.shortened(_LONGEST_RUN)
    weights = np.repeat(counted / frames.sizes, frames.sizes)
    for name in (name for name, each in changes.items() if each.of_visit):
        model = _with(model, {name: replace(_leaning(model.named[name]), of_visit=True)})
    free = {name: later for name in changes if len(later := frames.free(model.named[name]))}
    components, cells = walk(Draws(model, rng), frames)
    for never in nevers:
        model = _heeding(model, never, frames, rng.permutation(cells[never.made.axis.column]))
    components, cells = walk(Draws(model, rng), frames) if nevers else (components, cells)
    for _ in range(_ROUNDS_OF_SHARES * (1 + bool(nevers)) if cells else 0):
        model = _evened(_swayed(model, whole, frames.sizes, cells), components, cells, weights)
        components, cells = walk(Draws(model, rng), frames)

    def pairs_of(cells: Rows, name: str) -> np.ndarray:
        size, later = len(model.named[name].factor), free[name]
        pairs = cells[name][later - 1] * size + cells[name][later]
        return np.bincount(pairs, weights[later], size**2).reshape(size, size)

    plain = {name: pairs_of(cells, name) for name in free}
    targets = {name: [_target(changes[name].classes, plain[name])] for name in free}
    leaning = [name for name in free if name in tables or changes[name].kinship]
    paces, before = dict.fromkeys(leaning, _PACE), dict.fromkeys(leaning, np.zeros(1))
    for number in range(_ROUNDS_OF_CHANGES + _ROUNDS_OF_TABLES * bool(tables) if leaning else 0):
        columns = {}
        for name in leaning:
            pairs = pairs_of(cells, name)
            if number == _ROUNDS_OF_CHANGES and name in tables:
                targets[name].append(_target(tables[name], pairs, is_table=True))
            # Columns that go together would each pull rows back to their shares, so each does a part of that.
            arrivals = pairs.sum(axis=0) + (plain[name] - pairs).sum(axis=0) / (1 + len(leaning))
            ratios = _ratios(pairs, targets[name], arrivals)
            wanted = pairs * (ratios - 1)
            paces[name] = min(paces[name] * (_SLOWING if np.sum(wanted * before[name]) < 0 else _HASTENING), _PACE)
            columns[name], before[name] = _corrected(model.named[name], pairs, ratios, paces[name]), wanted
        model = _evened(_swayed(_with(model, columns), whole, frames.sizes, cells), components, cells, weights)
        components, cells = walk(Draws(model, rng), frames)
    values = Draws(model, rng).values
    repeats = {
        name: _repeats(values[name], cells[name], at, weights[at], changes[name], rng) for name, at in free.items()
    }
    return _with(model, {name: replace(model.named[name], repeats=chance) for name, chance in repeats.items()})


def _with(model: TableModel, columns: dict[str, ColumnModel]) -> TableModel:
    return replace(model, columns=list((model.named | columns).values()))


def _leaning(column: ColumnModel) -> ColumnModel:
    even = np.ones([len(column.factor)] * 2)
    return column if column.odds.size else replace(column, odds=even, onward=even[0])


def _heeding(model: TableModel, never: Never, frames: Frames, cells: np.ndarray) -> TableModel:
    is_followed, name = np.bincount(frames.later - 1, minlength=len(cells)) > 0, never.made.axis.column
    marked = never.cells(np.repeat(np.arange(len(frames.sizes)), frames.sizes), cells, is_followed)
    if not marked.any() or (marked.all() and never.made.that_is == "followed"):
        return model
    column = _leaning(model.named[name])
    if never.made.that_is == "repeated":
        return _with(model, {name: replace(column, once=marked)})
    return _with(model, {name: replace(column, onward=column.onward * ~marked)})


def _swayed(model: TableModel, people: Frames, sizes: np.ndarray, cells: Rows) -> TableModel:
    """A fit weakens every relation, so a level is given more say until people's rows are as alike as their levels."""
    columns, owner = {}, np.repeat(np.arange(len(sizes)), sizes)
    for level in (made for made in model.made if isinstance(made, Level) and made.scores):
        scores, column = np.array(level.scores, float)[cells[level.axis.column]], model.named[level.name]
        scored = ~np.isnan(scores)
        sums, rows = (np.bincount(owner[scored], each, len(sizes)) for each in (scores[scored], None))
        variance = float(scores[scored].var()) if scored.any() else 0
        levels, counted = people.people[level.name], people.sizes * rows / sizes
        # The levels of long histories are drawn too far apart, where noise hid that short ones spread the most.
        wanted = min(persistence(levels, counted, variance), persistence(levels, counted, variance, fewest=1))
        drawn = persistence(sums / np.maximum(rows, 1), rows, variance)
        ratio = (max(wanted, 0) + _FAINT * variance + 1e-9) / (max(drawn, 0) + _FAINT * variance + 1e-9)
        columns[level.name] = replace(column, sway=round(float(np.clip(column.sway * ratio**_PACE, *_SWAYS)), 4))
    return _with(model, columns)


def _evened(model: TableModel, components: np.ndarray, cells: Rows, weights: np.ndarray) -> TableModel:
    """The mixture knows the given columns only roughly, so rows drawn for real frames stray from its shares.

    They keep them again once all components are used alike, and each gives its own cells as often as it should.
    """
    assert model.history
    count, weights = model.columns[0].factor.shape[1], weights / weights.mean()
    used, columns = np.bincount(components, weights, count), {}
    for name, drawn in cells.items():
        if (column := model.named[name]).odds.size:
            counts = np.bincount(drawn, weights, len(column.factor))
            columns[name] = replace(column, tilt=_toward(column.factor @ used, counts, column.tilt))
    history = replace(model.history, weights=_toward(np.full(count, used.mean()), used, model.history.weights))
    return _with(replace(model, history=history), columns)


def _toward(expected: np.ndarray, drawn: np.ndarray, factors: np.ndarray) -> np.ndarray:
    ratios = np.clip((expected + _STEADYING) / (drawn + _STEADYING), 0.25, 4) ** _PACE_OF_SHARES
    return np.asarray(ratios * (factors if factors.size else 1), np.float32)


def _target(measured: Classes, pairs: np.ndarray, is_table: bool = False) -> Classes:
    """The shares of the classes: the drawn ones, moved toward the measured as far as those stand out of their noise."""
    total, drawn, noise = max(measured.counts.sum(), measured.deviation, 1), measured.summed(pairs), measured.deviation
    expected = drawn / drawn.sum() * total
    gaps = measured.counts - expected
    beyond_noise = np.sum(gaps**2 - noise**2) - 2 * noise**2 * math.sqrt(2 * len(gaps))
    misfit = max(beyond_noise, 0) / np.sum(expected**2)
    doubt = np.maximum(min(misfit, _DOUBT**2) * expected**2, gaps**2 - 6 * noise**2)
    counts = np.maximum(expected + gaps * doubt / (doubt + noise**2 + 1e-9), 0)
    if is_table and noise < _CLEAR_ENOUGH * total:
        side = math.isqrt(len(counts))
        seen = measured.counts.reshape(side, side)
        is_one_way = _is_empty(seen, seen.T / 2, noise)
        ends_a_history = _is_empty(seen.sum(axis=1), seen.sum(axis=0) / 2, noise * math.sqrt(side))
        counts[_is_empty(measured.counts, expected, noise) | (is_one_way | ends_a_history[:, None]).ravel()] = 0
    return replace(measured, counts=counts / counts.sum() if counts.any() else drawn / drawn.sum())


def _is_empty(measured: np.ndarray, expected: np.ndarray, noise: float) -> np.ndarray:
    return (measured < 2 * noise) & (expected - measured > 3 * noise)


def _ratios(pairs: np.ndarray, targets: list[Classes], arrivals: np.ndarray) -> np.ndarray:
    """By proportional fitting. Rows come to each cell by `arrivals`, and only a table changes how many leave it."""
    unit = pairs.sum() / max(np.count_nonzero(pairs), 1) * 1e-3
    start = pairs + np.outer(pairs.sum(axis=1) + unit, arrivals + unit) / pairs.sum() * 1e-3

    def matching(counts: np.ndarray, target: Classes) -> np.ndarray:
        ratios = (target.counts * pairs.sum() + unit) / (target.summed(counts) + unit)
        return np.asarray(counts * ratios[target.of_pair])

    fitted, departures = start, (matching(start, targets[1]) if targets[1:] else start).sum(axis=1)
    for _ in range(5):
        fitted = reduce(matching, targets, fitted)
        fitted *= (arrivals + unit * _STEADYING) / (fitted.sum(axis=0) + unit * _STEADYING)
        fitted *= (departures / fitted.sum(axis=1))[:, None]
    return np.asarray(fitted / start)


def _corrected(column: ColumnModel, pairs: np.ndarray, ratios: np.ndarray, pace: float) -> ColumnModel:
    leaving = np.average(ratios, axis=1, weights=pairs + 1e-9)
    odds, onward = (
        (before if before.size else 1) * np.clip(each, 0.01, 30) ** np.where(each < _GONE, 1, pace)
        for before, each in ((column.odds, ratios / leaving[:, None]), (column.onward, leaving))
    )
    odds, onward = odds / odds.max(axis=1, keepdims=True), onward / onward.max()
    return replace(column, odds=np.maximum(odds, _LEAST_ODDS), onward=np.maximum(onward, _LEAST_ODDS) * (onward > 0))


def _repeats(
    column: Values,
    cells: np.ndarray,
    later: np.ndarray,
    weights: np.ndarray,
    changes: Changes,
    rng: np.random.Generator,
) -> float:
    values = np.nan_to_num(column.within(cells, rng), nan=np.inf)
    same_cell, by_chance = (np.average(each[later] == each[later - 1], weights=weights) for each in (cells, values))
    noise = changes.classes.deviation / max(changes.classes.counts.sum(), 1)
    if changes.same_value - by_chance < 2 * noise or same_cell <= by_chance:
        return 0
    return round(min(float((changes.same_value - by_chance) / (same_cell - by_chance)), 1), 4)
