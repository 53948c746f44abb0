"""Conditions and rules as words, for pages, mail and notes."""

from collections.abc import Mapping
from typing import Any

from mechanisms.schema.statements import StatedRule
from mechanisms.wording import printable

_MOST_VALUES = 12  # of one column; a filter may name thousands
_LONGEST_TEXT = 400  # a column's longest name, and the words around it


def rule_in_words(rule: StatedRule) -> str:
    if rule.ordered:
        first, second = map(value_in_words, rule.ordered)
        return f"{first} never exceeds {second}"
    given, then = map(condition_in_words, rule.conditions)
    return f"If {given}, then {then}" if given else f"In every row, {then}"


def condition_in_words(condition: Mapping[str, Any]) -> str:
    return ", and ".join(f"{value_in_words(column)} is {_wanted(wanted)}" for column, wanted in condition.items())


def _wanted(wanted: Any) -> str:
    if isinstance(wanted, Mapping):
        low, high = wanted.get("minimum"), wanted.get("maximum")
        if low is None or high is None:
            return f"at most {value_in_words(high)}" if low is None else f"at least {value_in_words(low)}"
        return value_in_words(low) if low == high else f"from {value_in_words(low)} to {value_in_words(high)}"
    values = wanted if isinstance(wanted, list) else [wanted]
    words = [value_in_words(value) for value in values if value is not None]
    if len(words) > _MOST_VALUES + 1:
        words[_MOST_VALUES:] = [f"one of {len(words) - _MOST_VALUES:,} more"]
    words += ["missing"] * (None in values)
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def value_in_words(value: Any) -> str:
    if isinstance(value, list):
        return " × ".join(map(value_in_words, value))
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).lower() if isinstance(value, bool) else printable(str(value), _LONGEST_TEXT)
