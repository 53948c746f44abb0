"""Draws people, then the outline of their rows, and then each row given its person and the row before."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.made_columns import End, Gap, Made, Phase, Position, Size
from mechanisms.products.shared.sampling import spread_within
from mechanisms.products.synthetic_table.draws import ROWS_AT_ONCE, Draws, Rows, by_weight, logarithm, some, sum_of_rows
from mechanisms.products.synthetic_table.histories.timeline import Timeline
from mechanisms.products.synthetic_table.mending import mend
from mechanisms.products.synthetic_table.model import ColumnModel, History
from mechanisms.products.synthetic_table.values import Values, filled
from mechanisms.schema.rules import Rule

SIZE = Size().name


@dataclass(frozen=True)
class Frames:
    """All that rows are drawn for. Rows lie person after person, in their order."""

    sizes: np.ndarray
    people: Rows
    rows: Rows
    tied: np.ndarray
    """Whether each row has the time of the one before."""

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def later(self) -> np.ndarray:
        """The rows that have one before them."""
        return np.delete(np.arange(self.sizes.sum()), self.starts)

    def free(self, column: ColumnModel) -> np.ndarray:
        """The rows that have one before them, and need not have its value."""
        later = self.later
        return later[~self.tied[later]] if column.of_visit else later

    def by_row(self) -> Rows:
        return {name: np.repeat(values, self.sizes) for name, values in self.people.items()} | self.rows

    def shortened(self, most: int) -> "Frames":
        """With a run of at most so many rows of each person. Some runs come early in a history, and some late."""
        sizes = np.minimum(self.sizes, most)
        skipped = ((self.sizes - sizes) * (np.arange(len(sizes)) * 0.618 % 1)).astype(np.intp)
        rows = np.repeat(self.starts + skipped - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return replace(self, sizes=sizes, rows=some(self.rows, rows), tied=self.tied[rows])


def draw_histories(draws: Draws, count: int, declared: Sequence[Rule]) -> tuple[np.ndarray, Rows]:
    """So many rows, and how many of them each person has."""
    history, rng = draws.model.history, draws.rng
    assert history
    frames = draw_frames(history, draws.model.made, draws.values, draws.model.group_shares, count, declared, rng)
    given = {name: values for name, values in frames.by_row().items() if name in draws.values}
    rows, later = dict(given), frames.later
    for name, cells in walk(draws, frames)[1].items():
        sources, values = np.arange(count), draws.values[name]
        sources[later[(cells[later] == cells[later - 1]) & (rng.random(len(later)) < values.column.repeats)]] = 0
        sources[frames.tied & values.column.of_visit] = 0
        rows[name] = values.within(cells, rng)[np.maximum.accumulate(sources)]
    for step in (made for made in draws.model.made if isinstance(made, Gap) and made.column != made.order):
        still = frames.tied & draws.values[step.column].column.of_visit
        rows[step.column] = _stepped(
            draws.values[step.column], rows[step.column], np.where(still, 0, rows[step.name]), later, rng
        )
    rows = draws.followed(rows)
    mend(draws, rows, declared, kept=given.keys())
    return frames.sizes, rows


def _stepped(
    column: Values, values: np.ndarray, steps: np.ndarray, later: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each value that has one before it goes on from that one by its step."""
    ordinary, goes_on, ruler = column.are_ordinary(values), np.zeros(len(values), bool), column.ruler
    goes_on[later] = ordinary[later] & ordinary[later - 1]
    passed = np.cumsum(np.where(goes_on, filled(steps, goes_on, 0, rng), 0))
    origins = np.maximum.accumulate(np.arange(len(values)) * ~goes_on)
    moved = ruler.values(np.rint((values[origins] + passed - passed[origins]) / ruler.step))
    return np.where(goes_on, moved, values)


def timed_names(made: Sequence[Made], order: str | None) -> list[str]:
    """The measured columns that the timeline gives."""
    return [order, Gap(order, order).name, *(each.name for each in made if isinstance(each, Phase))] if order else []


def draw_frames(
    history: History,
    made: Sequence[Made],
    values: Mapping[str, Values],
    by_size: np.ndarray,
    count: int,
    declared: Sequence[Rule],
    rng: np.random.Generator,
) -> Frames:
    """For exactly `count` rows. `values` has the columns of `timed_names`."""
    draws, every_size = Draws(history.people, rng), np.arange(1.0, len(by_size) + 1)
    cell_of_size = draws.values[SIZE].cells(every_size)
    within = (cell_of_size == np.arange(cell_of_size.max() + 1)[:, None]) * (by_size + 1e-30)
    parts: list[Rows] = []
    while (lacking := count - sum(part[SIZE].sum() for part in parts)) > 0:
        part = draws.rows(math.ceil(1.02 * lacking / (by_size @ every_size)) + 1)
        cells = np.minimum(draws.values[SIZE].cells(part[SIZE]), len(within) - 1)
        parts.append(part | {SIZE: every_size[spread_within(cells, within, rng)]})
    people = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    people = some(people, np.flatnonzero(np.cumsum(people[SIZE]) - people[SIZE] < count))
    people[SIZE][-1] -= people[SIZE].sum() - count
    mend(draws, people, [rule for rule in declared if set(rule.columns) <= set(people)], kept=[SIZE])
    frames = Frames(people[SIZE].astype(np.intp), people, {}, np.zeros(count, bool))
    if not (order := history.order):
        return frames
    positions = np.zeros(count)
    positions[frames.later] += 1
    positions[frames.later - 1] += 2
    phases = {each: values[each.name] for each in made if isinstance(each, Phase)}
    timeline = Timeline(values[order], values[Gap(order, order).name], phases, history.bound)
    times, gaps = timeline.draw(frames.sizes, people[End(order, False).name], people[End(order, True).name], rng)
    rows = {order: times, Gap(order, order).name: gaps, Position(order).name: positions}
    places = np.where(values[order].are_ordinary(times), times, np.nan)
    rows |= {each.name: each.of(values[order].schema[order], places) for each in phases}
    return replace(frames, rows=rows, tied=gaps == 0)


def walk(draws: Draws, frames: Frames) -> tuple[np.ndarray, Rows]:
    """Each row's component, and its cells in the columns that `frames` leaves open. Odds lean on the row before."""
    assert draws.model.history
    of_people, of_rows = (
        {name: draws.values[name].cells(values) for name, values in given.items() if name in draws.values}
        for given in (frames.people, frames.rows)
    )
    open_names = [name for name in draws.values if name not in of_people and name not in of_rows]
    odds = {name: _odds(column) for name, column in draws.model.named.items() if column.odds.size}
    components, starts = np.zeros(frames.sizes.sum(), np.intp), frames.starts
    cells = {name: np.empty(len(components), np.intp) for name in odds}
    chances = {name: np.ascontiguousarray(draws.factors[name].T, np.float32) + 1e-12 for name in odds}
    leanings = [logarithm(odds[name] @ chances[name].T / chances[name].sum(axis=1)) for name in odds]
    logs, offsets = np.vstack([draws.logs, *leanings]), np.cumsum([len(draws.logs), *map(len, leanings)])
    of_visit = [name for name in odds if draws.model.named[name].of_visit]
    weights = logarithm(draws.model.history.weights)
    longest_first = np.argsort(-frames.sizes, kind="stable")
    for people in np.split(longest_first, range(ROWS_AT_ONCE, len(starts), ROWS_AT_ONCE)) if open_names else ():
        sizes, own = frames.sizes[people], draws.log_odds(of_people, people) + weights
        for step, active in enumerate(np.searchsorted(-sizes, -np.arange(sizes[0]))):
            rows, goes_on = starts[people[:active]] + step, sizes[:active] > step + 1
            states = {name: 2 * (cells[name][rows - 1] + 1 if step else 0) + goes_on for name in odds}
            for name in of_visit if step else ():
                states[name] = np.where(frames.tied[rows], -1 - cells[name][rows - 1] + len(odds[name]), states[name])
            known = [draws.offsets[name] + each[rows] for name, each in of_rows.items()]
            known += [offset + state for offset, state in zip(offsets, states.values(), strict=False)]
            log_odds = sum_of_rows(logs, known) if known else np.zeros_like(own[:active])
            log_odds += own[:active]
            components[rows] = picked = draws.pick(log_odds)
            for name, state in states.items():
                cells[name][rows] = by_weight(chances[name][picked] * odds[name][state], draws.rng)
    return components, {name: cells[name] if name in cells else draws.cells(name, components) for name in open_names}


def _odds(column: ColumnModel) -> np.ndarray:
    """Of each cell in a first row, and then after each cell: for a last row, and for one that has a next.

    Counted from the end follow those in a row that must have the cell of the one before.
    """
    after = np.vstack([np.ones(len(column.odds)), column.odds])
    free = np.stack([after, after * column.onward], axis=1).reshape(-1, len(column.odds))
    return np.vstack([free, np.eye(len(column.odds))[::-1]], dtype=np.float32)
