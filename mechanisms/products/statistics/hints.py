"""The entries of `by` and `measures` as menus for the order form, and as words."""

import re

from mechanisms.products.shared.columns import is_quantity
from mechanisms.products.statistics.levels import UNITS
from mechanisms.releases.contract import Choice, Detail, Entries, Hint
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_COUNTS = {"rows": "number of rows", "people": "number of people"}
_USUAL_KINDS = ("sum", "mean", "median", "p1", "p5", "p10", "p25", "p75", "p90", "p95", "p99")
_NUMBERS = re.compile(r"[-+\d./e ]*\d[./ ]*", re.ASCII)


def measures_hint(schema: Schema) -> Hint:
    column = Detail("Column", {field.name: field.name for field in schema.columns if is_quantity(field)})
    choices = {name: Choice(words.capitalize()) for name, words in _COUNTS.items()}
    if column.choices:
        choices |= {kind: Choice(_kind_in_words(kind).capitalize(), column) for kind in _USUAL_KINDS}
    return Hint(entries=Entries("Measure", choices), description="They share the budget, so fewer are sharper.")


def by_hint(schema: Schema) -> Hint:
    choices = {field.name: Choice(field.name, _detail(field)) for field in schema.columns}
    return Hint(entries=Entries("Column", choices), description="Up to four columns. With none, you get totals.")


def _detail(field: Field) -> Detail | None:
    if field.is_category:
        return None
    if field.is_number:
        return Detail("Width of a range", default="Automatic", is_whole=field.is_whole)
    return Detail("Unit of time", {unit: _unit_in_words(unit).capitalize() for unit in UNITS[field.type]}, "Automatic")


def measure_in_words(entry: str) -> str:
    kind, _, column = (part.strip() for part in entry.partition(":"))
    return f"{_kind_in_words(kind.lower())} of {column}" if column else _COUNTS.get(kind.lower(), entry)


def grouping_in_words(entry: str) -> str:
    column, _, how = (part.strip() for part in entry.rpartition(":"))
    if column and any(how.lower() in units for units in UNITS.values()):
        return f"{_unit_in_words(how.lower())} of {column}"
    if column and _NUMBERS.fullmatch(how):
        cuts = " and ".join(how.replace("/", " ").split())
        return f"{column} split at {cuts}" if "/" in how else f"{column} in ranges of {how}"
    return entry


def _unit_in_words(unit: str) -> str:
    return unit.replace("-", " ")


def _kind_in_words(kind: str) -> str:
    if not kind.startswith("p"):
        return kind
    rank = kind[1:].lstrip("0")
    ending = "th" if rank in ("11", "12", "13") else {"1": "st", "2": "nd", "3": "rd"}.get(rank[-1:], "th")
    return f"{rank}{ending} percentile"
