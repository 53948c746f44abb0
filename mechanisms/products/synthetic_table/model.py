"""The fitted model, as a buyer gets it. It holds noisy values only."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from mechanisms.format_versions import Format, save_in_parts
from mechanisms.privacy.made_columns import Made
from mechanisms.privacy.views import View
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Rule

FORMAT = Format(version=2)
FILE = "model.json"
_MADE, _RULES, _VIEW = TypeAdapter(tuple[Made, ...]), TypeAdapter(tuple[Rule, ...]), TypeAdapter(View)


@dataclass(frozen=True)
class ColumnModel:
    cuts: np.ndarray
    """Where a number column's fine cells begin."""
    merged: np.ndarray
    """The coarse cell of each fine cell. The last fine cells are the codes, and then missing values."""
    fine_shares: np.ndarray
    factor: np.ndarray
    """The chance of each coarse cell (rows) in each component of the mixture (columns)."""
    step: float | None = None
    """A number column's values are multiples of this."""
    spikes: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Values that stand out within their fine cells."""
    spike_shares: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The share of all rows that each spike has beyond an even spread. It is part of its fine cell's share."""
    tilt: np.ndarray = field(default_factory=lambda: np.empty(0))
    """In a history, what each coarse cell's chance is multiplied by, within its component, to keep its share."""
    odds: np.ndarray = field(default_factory=lambda: np.empty(0))
    """In a history, how much likelier each coarse cell (columns) is after each (rows) in the person's row before."""
    onward: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Beside `odds`, how much likelier each coarse cell is in a row that has one after it."""
    once: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Beside `odds`, whether each coarse cell is one that nobody has twice."""
    repeats: float = 0
    """The chance that a row in the same coarse cell as the one before has its very value."""
    sway: float = 1
    """For a person's level, the power of its factor by which it picks the components of their rows."""
    of_visit: bool = False
    """Whether a row with the time of the one before always has its value."""


@dataclass(frozen=True)
class History:
    order: str | None
    view: View
    """What a person is: the fixed columns, and those made of their rows."""
    people: "TableModel"
    bound: int
    """A person with more rows counted for this many."""
    weights: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    """What the chance of each component is multiplied by, so that rows drawn for real people use all alike."""


@dataclass(frozen=True)
class TableModel:
    schema: Schema
    rows: int
    columns: list[ColumnModel]
    """The schema's, and then those of `made`."""
    group_shares: np.ndarray
    """The share of people with one row, with two, and so on."""
    measured: list[list[str]]
    """The sets of columns that were measured together."""
    made: tuple[Made, ...] = ()
    rules: tuple[Rule, ...] = ()
    """Beside those that the schema declares."""
    history: History | None = None

    @cached_property
    def widened(self) -> Schema:
        return View(self.made).schema(self.schema)

    @cached_property
    def named(self) -> dict[str, ColumnModel]:
        return {field.name: column for field, column in zip(self.widened.columns, self.columns, strict=True)}

    def save(self, folder: Path) -> None:
        """The columns of a history's people follow those of its rows."""
        head = {"format": FORMAT.version, "schema": self.schema.to_dict(), **self._head()}
        columns = self.columns
        if history := self.history:
            view = _VIEW.dump_python(history.view, mode="json")
            told = {"order": history.order, "bound": history.bound, "view": view, "weights": history.weights.tolist()}
            head["history"] = told | history.people._head()
            columns = columns + history.people.columns
        save_in_parts(folder / FILE, head, "columns", map(_as_json, columns))

    @classmethod
    def load(cls, folder: Path) -> "TableModel":
        read = FORMAT.parse((folder / FILE).read_bytes(), FILE, _as_column)
        schema, columns, history = Schema.parse(read["schema"]), read["columns"], None
        if told := read.get("history"):
            width, view = len(schema.columns) + len(read["made"]), _VIEW.validate_python(told["view"])
            people = cls._of(view.schema(schema), told, columns[width:], None)
            history = History(told["order"], view, people, told["bound"], np.array(told["weights"], np.float32))
            columns = columns[:width]
        return cls._of(schema, read, columns, history)

    def _head(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "group_shares": self.group_shares.tolist(),
            "measured": self.measured,
            "made": _MADE.dump_python(self.made, mode="json"),
            "rules": _RULES.dump_python(self.rules, mode="json"),
        }

    @classmethod
    def _of(
        cls, schema: Schema, head: dict[str, Any], columns: list[ColumnModel], history: History | None
    ) -> "TableModel":
        made, rules = _MADE.validate_python(head.get("made", ())), _RULES.validate_python(head.get("rules", ()))
        return cls(
            schema, head["rows"], columns, np.array(head["group_shares"]), head["measured"], made, rules, history
        )


def _as_json(column: ColumnModel) -> dict[str, Any]:
    values = vars(column) | {
        name: getattr(column, name).astype(float).round(6) for name in ("factor", "tilt", "odds", "onward")
    }
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def _as_column(read: dict[str, Any]) -> Any:
    """At once, since as lists of floats the factors of a wide table would take a gigabyte."""
    if not isinstance(read.get("factor"), list):
        return read
    values: dict[str, Any] = {key: np.array(each) if isinstance(each, list) else each for key, each in read.items()}
    return ColumnModel(**values)
