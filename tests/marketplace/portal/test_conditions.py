import pytest

from marketplace.portal.conditions import in_words
from marketplace.portal.templatetags.portal import chosen


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ({"age": {"minimum": 0}}, "age is at least 0"),
        ({"age": {"minimum": None, "maximum": 16.0}}, "age is at most 16"),
        ({"day": {"minimum": "2024-01", "maximum": "2024-03"}}, "day is from 2024-01 to 2024-03"),
        ({"town": ["Ely", "Rye", None], "paid": True}, "town is Ely, Rye or missing, and paid is true"),
        ({"n": list(range(50))}, "n is 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 or one of 38 more"),
    ],
)
def test_a_condition_is_said_in_words(condition, words):
    assert in_words(condition) == words


def test_an_orders_options_show_a_filter_in_words_and_nothing_that_is_empty():
    assert chosen({"by": [], "where": {"age": {"minimum": 18}}}) == "where: age is at least 18"
    assert chosen({"k": 0, "where": {}}) == "k: 0"
    assert chosen({"by": ["a", "b"], "measures": ["rows"]}) == "by: a, b; measures: rows"
