"""What the table of rows knows for free: its person's columns and its times, from people drawn by their own model."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from mechanisms.privacy.made_columns import End, Gap, Level, Position
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.views import View
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.histories.drawing import SIZE, draw_frames, timed_names
from mechanisms.products.synthetic_table.histories.levels import implied
from mechanisms.products.synthetic_table.histories.walking import Frames
from mechanisms.products.synthetic_table.mixture import Observation
from mechanisms.products.synthetic_table.model import History
from mechanisms.products.synthetic_table.relations import Given
from mechanisms.products.synthetic_table.tables import Fitted, Table, modelled
from mechanisms.products.synthetic_table.values import Values

_TRUST = 100  # in a level's table, beside a measured one; at 1 a faint level is lost, and 30 to 300 do alike
_FEWEST_ROWS, _TIMES_THE_REAL = 4_000, 2  # for a small table, whose noise is far above that of drawing
_ROWS, _PEOPLE, _MOST_VALUES = 30_000, 1_000, 5_000_000  # to draw: more steady the fit, and take longer


def with_given(rows: Table, history: History, people: Fitted, rng: np.random.Generator) -> tuple[Table, Given, Frames]:
    """The table with the columns that its rows are drawn for, what is known of those, and the frames that show it."""
    order = history.order
    made = [each for each in history.view.made if not isinstance(each, End)]
    coarse = {name: people.coarse[name] for name in (*(history.view.kept or ()), *(each.name for each in made))}
    if order:
        made.append(position := Position(order))
        even = np.r_[np.full(4, 0.25), 0]
        coarse[position.name] = Coarsening(Axis(position.name, (1, 2, 3), (0, 1, 2, 3, 0)), even, even[:4], even[:4])
    rows = replace(rows, made=(*made, *rows.made), coarse={**rows.coarse, **coarse})
    schema, timed = View(rows.made).schema(rows.curator.schema), timed_names(rows.made, order)
    values = {
        name: Values(
            schema, name, modelled(rows.coarse[name], rows.coarse[name].shares[:, None], rows.counted.get(name))
        )
        for name in (*coarse, *timed)
    }
    by_size = rows.people.shares_by_size()
    enough = max(_ROWS, _PEOPLE * by_size @ np.arange(1, len(by_size) + 1))
    count = round(min(enough, max(_FEWEST_ROWS, _TIMES_THE_REAL * rows.rows), _MOST_VALUES // len(values)))
    frames = draw_frames(history, rows.made, values, by_size, count, rows.declared, rng)
    cells = {name: values[name].cells(each) for name, each in frames.by_row().items() if name in values}
    weights = np.repeat(np.minimum(1, history.bound / frames.sizes), frames.sizes)

    def shares(*names: str) -> np.ndarray:
        shape = [len(rows.coarse[name].shares) for name in names]
        flat = np.ravel_multi_index([cells[name] for name in names], shape)
        return np.bincount(flat, weights / weights.sum(), np.prod(shape)).reshape(shape)

    # They are as sure as the measured columns, so that neither overrules the other.
    variance = float(np.median([np.median(rows.coarse[name].variances) for name in rows.counted] or [1]))
    drawn = {
        name: replace(each, counts=shares(name) * rows.rows, variances=np.full(len(each.shares), variance))
        for name, each in coarse.items()
    }
    place = {field.name: at for at, field in enumerate(schema.columns)}
    known = [
        Observation(tuple(map(place.__getitem__, names)), shares(*names), variance / rows.rows**2)
        for names in _related(people.model.measured, list(values), order)
    ]
    for level in (each for each in made if isinstance(each, Level) and each.scores):
        of_rows, name = np.repeat(frames.people[level.name], frames.sizes), level.axis.column
        table = np.zeros([len(rows.coarse[each].shares) for each in (level.name, name)])
        table[: cells[level.name].max() + 1] = implied(level, of_rows, cells[level.name], weights, rows.coarse[name])
        known.append(Observation((place[level.name], place[name]), table, variance / rows.rows**2, trust=_TRUST))
    return (
        replace(rows, coarse={**rows.coarse, **drawn}),
        Given(frozenset(map(place.__getitem__, values)), known),
        frames,
    )


def _related(measured: list[list[str]], given: list[str], order: str | None) -> list[tuple[str, ...]]:
    """The sets that were measured of people, with the time in place of its ends, and those that the timeline ties."""
    ends = {End(order, last).name: order for last in (False, True)} if order else {}
    sets = [{ends.get(name, name) for name in names} & set(given) for names in measured]
    sets += map(set, combinations([SIZE, order, Gap(order, order).name, Position(order).name], 2)) if order else ()
    return sorted({tuple(sorted(names)) for names in sets if len(names) > 1})
