"""An order's options as words, for pages and mail."""

from collections.abc import Mapping
from typing import Any

from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.contract import Options
from mechanisms.wording import printable

_MOST_VALUES = 12  # of one column; a filter may name thousands
_LONGEST_TEXT = 400  # a column's longest name, and the words around it


def options_in_words(options: Mapping[str, Any], product: str) -> str:
    """Empty if nothing was chosen."""
    owner = PRODUCTS[product].options
    given = {name: value for name, value in options.items() if value not in (None, [], {})}
    return "; ".join(f"{name}: {_option(owner, name, value)}" for name, value in given.items())


def condition_in_words(condition: Mapping[str, Any]) -> str:
    return ", and ".join(f"{_plain(column)} is {_wanted(wanted)}" for column, wanted in condition.items())


def _option(owner: type[Options], name: str, value: Any) -> str:
    if isinstance(value, Mapping):
        return condition_in_words(value)
    if isinstance(value, list):
        return ", ".join(_plain(owner.entry_in_words(name, each) if isinstance(each, str) else each) for each in value)
    return _plain(value)


def _wanted(wanted: Any) -> str:
    if isinstance(wanted, Mapping):
        low, high = wanted.get("minimum"), wanted.get("maximum")
        if low is None or high is None:
            return f"at most {_plain(high)}" if low is None else f"at least {_plain(low)}"
        return _plain(low) if low == high else f"from {_plain(low)} to {_plain(high)}"
    values = wanted if isinstance(wanted, list) else [wanted]
    words = [_plain(value) for value in values if value is not None]
    if len(words) > _MOST_VALUES + 1:
        words[_MOST_VALUES:] = [f"one of {len(words) - _MOST_VALUES:,} more"]
    words += ["missing"] * (None in values)
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return " × ".join(map(_plain, value))
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).lower() if isinstance(value, bool) else printable(str(value), _LONGEST_TEXT)
