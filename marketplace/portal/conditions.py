"""A condition on rows, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

_MOST_VALUES = 12


def in_words(condition: Mapping[str, Any]) -> str:
    return ", and ".join(f"{column} is {_wanted(wanted)}" for column, wanted in condition.items())


def listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def _wanted(wanted: Any) -> str:
    if isinstance(wanted, Mapping):
        low, high = wanted.get("minimum"), wanted.get("maximum")
        if low is not None and high is not None:
            return f"from {_value(low)} to {_value(high)}"
        return f"at most {_value(high)}" if low is None else f"at least {_value(low)}"
    values = [_value(value) for value in (wanted if isinstance(wanted, list) else [wanted])]
    if len(values) > _MOST_VALUES + 1:
        values[_MOST_VALUES:] = [f"one of {len(values) - _MOST_VALUES:,} more"]
    return listed(values, "or")


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "missing" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
