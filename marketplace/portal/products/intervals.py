"""Estimates and their intervals, as figures and as marks. Places are in percent, so a chart fits any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

_MOST_STEPS = 4  # along an axis, before its ends are rounded outward; more do not fit a phone
_MOST_DECIMALS, _LONGEST_WHOLE = 7, 1e15
_ROOM = 2  # typical intervals beyond the clear estimates; more shows wider intervals whole, and flattens the rest
_PLOT_PIXELS = {"small": 190, "medium": 380, "large": 780}  # the least at which portal.css shows each set of names
_LETTER_PIXELS = 7
_SUFFIXES = {1e12: "T", 1e9: "B", 1e6: "M", 1e3: "k"}


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float
    caveat: str = ""
    """Why little should be read into it. It is then drawn hollow and dashed."""

    @cached_property
    def figures(self) -> list[str]:
        """The estimate and the ends, to about two digits of the interval's width."""
        numbers, width = (self.estimate, self.low, self.high), self.high - self.low
        decimals = max(0, 1 - math.floor(math.log10(width))) if width > 0 else math.inf
        decimals = 0 if all(number % 1 == 0 for number in numbers) else decimals
        is_plain = decimals <= _MOST_DECIMALS and max(map(abs, numbers)) < _LONGEST_WHOLE
        return [f"{number:z,.{decimals}f}" if is_plain else f"{number:z.6g}" for number in numbers]

    def __str__(self) -> str:
        return "{} ({} to {})".format(*self.figures) + (f", {self.caveat}" if self.caveat else "")


Named = tuple[str, Interval]


class Tick(NamedTuple):
    text: str
    share: float

    @property
    def x(self) -> str:
        return f"{self.share:.2%}"

    @property
    def y(self) -> str:
        return f"{1 - self.share:.2%}"


@dataclass(frozen=True)
class Axis:
    step: float
    first: int
    last: int

    @classmethod
    def fitting(cls, intervals: Sequence[Interval], with_zero: bool = False) -> "Axis":
        low, high = _extent(intervals, with_zero)
        step = _round_up((high - low) / _MOST_STEPS)
        return cls(step, math.floor(low / step), math.ceil(high / step))

    @classmethod
    def around_zero(cls, intervals: Sequence[Interval]) -> "Axis":
        """Zero is in the middle, so that it lines up between axes of different units."""
        return cls(_round_up(max(map(abs, _extent(intervals, with_zero=True))) / 2), -2, 2)

    def share(self, value: float) -> float:
        return round((value / self.step - self.first) / (self.last - self.first), 9)

    @cached_property
    def ticks(self) -> list[Tick]:
        values = [at * self.step for at in range(self.first, self.last + 1)]
        return [Tick(self._spelled(value), self.share(value)) for value in values]

    def _spelled(self, value: float) -> str:
        unit = next((unit for unit in _SUFFIXES if unit <= self.step < 1000 * unit), None)
        return f"{value / unit:,.12g}{_SUFFIXES[unit]}" if unit and value else f"{value:z,.12g}"


def _extent(intervals: Sequence[Interval], with_zero: bool) -> tuple[float, float]:
    """What holds the clear estimates, and every end that is near them. The few that lie far off are cut."""
    clear = [each for each in intervals if not each.caveat] or intervals
    held = [each.estimate for each in clear] + [0.0] * with_zero
    typical = sorted(each.high - each.low for each in clear)[(len(clear) - 1) // 2]
    room = max(_ROOM * typical, (max(held) - min(held)) / 2)
    least, most = min(held) - room, max(held) + room
    held += [end for each in intervals for end in (each.low, each.estimate, each.high) if least <= end <= most]
    low, high = min(held), max(held)
    return (low, high) if high - low > 1e-9 * abs(high) else (low, high + (abs(high) / 10 or 1))


def _round_up(step: float) -> float:
    power = 10.0 ** math.floor(math.log10(step))
    return next(digit * power for digit in (1, 2, 2.5, 5, 10, 20) if digit * power >= step)


def rows(named: Iterable[Named], axis: Axis) -> dict[str, Any]:
    """For `_interval_rows.html`: a row for each name."""
    return {"ticks": axis.ticks, "rows": [(name, [_mark(name, each, axis)]) for name, each in named]}


def series(named: Sequence[tuple[str, Interval | None]], axis: Axis) -> dict[str, Any]:
    """For `_interval_series.html`: upright bars from left to right, with as many names as each width has room for."""
    places = [Tick(name, (at + 0.5) / len(named)) for at, (name, _) in enumerate(named)]
    pixels = _LETTER_PIXELS * (max(len(name) for name, _ in named) + 2)
    strides = {size: math.ceil(len(named) / max(room // pixels, 1)) for size, room in _PLOT_PIXELS.items()}
    return {
        "ticks": axis.ticks,
        "marks": [_mark(name, each, axis, place.x) for (name, each), place in zip(named, places, strict=True) if each],
        "names": [(size, _spaced(places, stride, pixels / _PLOT_PIXELS[size])) for size, stride in strides.items()],
        "is_dense": len(named) > 60,
    }


def _spaced(places: list[Tick], stride: int, width: float) -> list[Tick]:
    """Every `stride`th, but none that would stick out of the chart."""
    inside = [place for place in places if width / 2 - 0.02 <= place.share <= 1.02 - width / 2]
    return [place for place in inside[::stride] if place.text]


def _mark(name: str, interval: Interval, axis: Axis, x: str | None = None) -> dict[str, Any]:
    """It lies flat, unless it is given an `x` at which to stand."""

    def point(share: float) -> dict[str, str]:
        tick = Tick("", min(max(share, 0), 1))
        return {"x": x, "y": tick.y} if x else {"x": tick.x, "y": "50%"}

    estimate, low, high = map(axis.share, (interval.estimate, interval.low, interval.high))
    cut = [(low, 90 if x else 180)] * (low < 0) + [(high, 270 if x else 0)] * (high > 1)
    return {
        "title": f"{name}: {interval}",
        "is_weak": bool(interval.caveat),
        "dot": point(estimate) if 0 <= estimate <= 1 else None,
        "low": point(low),
        "high": point(high),
        "arrows": [point(end) | {"turn": turn} for end, turn in cut],
    }
