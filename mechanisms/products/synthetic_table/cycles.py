"""Weekdays and hours of the day, which a grid over a long period is too coarse to show."""

from collections.abc import Mapping

import numpy as np

from mechanisms.privacy.made_columns import Phase
from mechanisms.products.synthetic_table.columns import Counted
from mechanisms.products.synthetic_table.pairs import quantiles
from mechanisms.products.synthetic_table.values import Values

_MOST_COLUMNS = 3  # more keep the cycles of more times, and each is one more column to count
_FEWEST_TURNS = 4  # of a cycle within the period; the column's own grid shows fewer
_MOST_IN_SPIKES = 0.2  # of rows; a few dates that many share make any cycle look uneven
_UNEVEN = 0.05  # the share of rows that an even cycle would misplace, below which it is not worth a column


def possible_phases(counted: Mapping[str, Counted]) -> list[Phase]:
    """A column's weekday comes before its hour."""
    phases = []
    for name in [name for name, each in counted.items() if each.field.is_time and each.search][:_MOST_COLUMNS]:
        each = counted[name]
        assert each.search
        for phase in (Phase(name, "weekday"), Phase(name, "hour")):
            width = phase.width(each.field)
            is_seen = each.search.ruler.step <= width and np.ptp(quantiles(each)) > _FEWEST_TURNS * phase.parts * width
            if is_seen and sum(each.search.found.values()) < _MOST_IN_SPIKES * each.rows:
                phases.append(phase)
    return phases


def is_uneven(counted: Counted) -> bool:
    counts, noise = counted.measured.values[:-1], counted.measured.noise.deviation
    gaps = counts - counts.mean()
    beyond_noise = np.sum(gaps**2 - noise**2) - 3 * noise**2 * np.sqrt(2 * len(gaps))
    return bool(beyond_noise * len(gaps) > (2 * _UNEVEN * counts.sum()) ** 2 and counts.sum() > 0)


def moved_to(phase: Phase, column: Values, values: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Each time moved to the nearest such weekday, or to that hour of its day. Dates that many share stay."""
    field = column.schema[column.name]
    shifts = np.nan_to_num(parts - phase.of(field, values))
    shifts = (shifts + 3) % 7 - 3 if phase.cycle == "weekday" else shifts
    moved = values + shifts * phase.width(field)
    stays = ~column.are_ordinary(values) | ~column.are_ordinary(moved) | np.isin(values, column.column.spikes)
    return np.where(stays, values, moved)


def crowded_into(phase: Phase, cycle: Values, width: float, times: np.ndarray) -> np.ndarray:
    """Times that are even over the cycle, drawn into its busy parts. They keep their order, and equal ones stay so."""
    edges = cycle.ruler.edges(cycle.column.cuts)
    below = np.r_[0, np.cumsum(cycle.column.fine_shares[: len(edges) - 1] + 1e-9)]
    turns, within = np.divmod(times / width + phase.lead, phase.parts)
    parts = np.interp(within / phase.parts, below / below[-1], edges)
    return np.asarray((turns * phase.parts + parts - phase.lead) * width)
