import pytest

from mechanisms.schema.words import condition_in_words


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
    assert condition_in_words(condition) == words
