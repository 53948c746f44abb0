"""The sets of columns that a buyer asks to have measured together."""

import csv
import re
from collections.abc import Iterable, Sequence

from mechanisms.errors import InputError
from mechanisms.releases.query_rules import MAX_AXES
from mechanisms.schema.model import Schema

MAX_SETS, MAX_IN_A_SET = 20, MAX_AXES  # an owner refuses a joint marginal of more axes
_MAX_TEXT = 20_000
_ONE_SET = re.compile(r'(?:"[^"\r\n]*"|[^;\r\n])+')


def read_sets(text: str) -> list[list[str]]:
    """`age, income; sex, race`. A name that holds a comma or a semicolon goes in double quotes."""
    if len(text) > _MAX_TEXT:
        raise ValueError(f"This can have at most {_MAX_TEXT:,} characters")
    lines = (next(csv.reader([line], skipinitialspace=True)) for line in _ONE_SET.findall(text))
    return [names for line in lines if (names := [name.strip() for name in line if name.strip()])]


def check_sets(sets: Iterable[Sequence[str]], schema: Schema) -> None:
    known = [field.name for field in schema.columns]
    for number, names in enumerate(sets, 1):
        if not 2 <= len(names) <= MAX_IN_A_SET:
            raise _refusal(
                f"A set needs 2 to {MAX_IN_A_SET} columns, and set {number} has {len(names)}. "
                "Put commas between columns, and a semicolon between sets."
            )
        for name in names:
            if name not in known:
                raise _refusal(f'"{name}" is not a column that can be measured. Choose from {", ".join(known)}.')
            if names.count(name) > 1:
                raise _refusal(f'Set {number} has "{name}" more than once. Name each column once.')


def _refusal(message: str) -> InputError:
    return InputError(f"marginals: {message}", "options")
