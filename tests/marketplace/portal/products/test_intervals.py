import random

import pytest

from marketplace.portal.products.intervals import Axis, Interval, rows, series

SHARP = [Interval(value, value - 1, value + 1) for value in (40, 44, 48)]


def marks(intervals, axis):
    return [mark for _, (mark,) in rows([("", each) for each in intervals], axis)["rows"]]


@pytest.mark.parametrize("wide", [[Interval(45, -1e6, 1e6)], [Interval(500, -1e3, 1e3, "mostly noise")] * 20])
def test_very_wide_intervals_are_cut_with_arrows_and_do_not_flatten_the_rest(wide):
    axis = Axis.fitting(SHARP + wide)
    assert axis == Axis.fitting(SHARP)
    assert axis.share(49) - axis.share(39) > 0.5
    assert [len(mark["arrows"]) for mark in marks(SHARP + wide, axis)] == [0] * 3 + [2] * len(wide)


def test_an_estimate_beyond_the_axis_is_not_drawn_at_its_edge():
    assert marks([Interval(500, 0, 1e3, "mostly noise")], Axis.fitting(SHARP))[0]["dot"] is None


def test_an_axis_holds_every_clear_estimate_at_any_size_with_few_ticks_that_differ():
    draw = random.Random(0)
    for _ in range(500):
        size, width = 10.0 ** draw.randint(-100, 100), draw.choice([0, 1e-12, 1e-3, 1, 100])
        values = [draw.choice([0, 1, draw.gauss(0, 1)]) * size for _ in range(draw.randint(1, 4))]
        found = [Interval(value, value - width * size, value + width * size) for value in values]
        for axis in (Axis.fitting(found), Axis.fitting(found, with_zero=True), Axis.around_zero(found)):
            assert all(mark["dot"] for mark in marks(found, axis))
            assert 2 <= len({tick.text for tick in axis.ticks}) == len(axis.ticks) <= 6
        assert Axis.around_zero(found).share(0) == 0.5


def test_marks_lie_where_the_ticks_say():
    axis, named = Axis(step=1000, first=0, last=4), [("May", Interval(1000, 500, 2000))]
    (flat,), (upright,) = rows(named, axis)["rows"][0][1], series(named, axis)["marks"]
    assert [tick.text for tick in axis.ticks] == ["0", "1k", "2k", "3k", "4k"]
    assert [flat[part]["x"] for part in ("low", "dot", "high")] == ["12.50%", "25.00%", "50.00%"]
    assert [upright[part]["y"] for part in ("low", "dot", "high")] == ["87.50%", "75.00%", "50.00%"]


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((12345.678, 11000.1, 13999.9), "12,346 (11,000 to 14,000)"),
        ((38, 37, 39), "38 (37 to 39)"),
        ((0.000312, 0.000291, 0.000333), "0.000312 (0.000291 to 0.000333)"),
        ((9.99, 9.99, 9.99), "9.99 (9.99 to 9.99)"),
        ((2e-30, 1e-30, 3e-30), "2e-30 (1e-30 to 3e-30)"),
    ],
)
def test_figures_have_the_digits_that_the_interval_warrants(numbers, text):
    assert str(Interval(*numbers)) == text
