"""An order's options as words, for pages and mail."""

from collections.abc import Mapping
from typing import Any

from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.contract import Options
from mechanisms.schema.period_spellings import read_days
from mechanisms.schema.words import condition_in_words, value_in_words


def options_in_words(options: Mapping[str, Any], product: str) -> str:
    """Empty if nothing was chosen."""
    owner = PRODUCTS[product].options
    idle = owner.idle(options)
    given = {name: value for name, value in options.items() if value not in (None, [], {}) and name not in idle}
    return "; ".join(
        str(value.get("summary"))  # a file's words say what it is
        if name in owner.attachable and isinstance(value, Mapping)
        else f"{name}: {_option(owner, name, value)}"
        for name, value in given.items()
    )


def _option(owner: type[Options], name: str, value: Any) -> str:
    if name == "period":
        return read_days(value).in_words()
    if name in owner.attachable:
        return owner.entry_in_words(name, str(value))
    if isinstance(value, Mapping):
        return condition_in_words(value)
    if isinstance(value, list):
        return ", ".join(
            value_in_words(owner.entry_in_words(name, each) if isinstance(each, str) else each) for each in value
        )
    return value_in_words(value)
