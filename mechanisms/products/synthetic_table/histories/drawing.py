"""Draws people, then the outline of their rows, and then each row given its person and the row before."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechanisms.privacy.made_columns import End, Gap, Made, Phase, Position, Size
from mechanisms.products.shared.sampling import spread_within
from mechanisms.products.synthetic_table.draws import Draws, Rows, some
from mechanisms.products.synthetic_table.histories.obeying import hand_over, within_limits
from mechanisms.products.synthetic_table.histories.timeline import Timeline
from mechanisms.products.synthetic_table.histories.walking import Frames, walk
from mechanisms.products.synthetic_table.mending import mend
from mechanisms.products.synthetic_table.model import History
from mechanisms.products.synthetic_table.values import Values, filled
from mechanisms.schema.rules import Rule

SIZE = Size().name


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
    hand_over(draws, rows, (*declared, *draws.model.rules), given.keys())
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
    if not values[order].schema[order].is_category:
        times = within_limits(times, values[order], frames.by_row(), declared)
    rows = {order: times, Gap(order, order).name: gaps, Position(order).name: positions}
    places = np.where(values[order].are_ordinary(times), times, np.nan)
    rows |= {each.name: each.of(values[order].schema[order], places) for each in phases}
    return replace(frames, rows=rows, tied=gaps == 0)
