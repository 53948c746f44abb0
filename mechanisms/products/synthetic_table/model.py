"""The fitted model, as a buyer gets it. It holds noisy values only."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.format_versions import Format, save_in_parts
from mechanisms.schema.model import Schema

FORMAT = Format(version=1)
FILE = "model.json"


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


@dataclass(frozen=True)
class TableModel:
    schema: Schema
    rows: int
    columns: list[ColumnModel]
    group_shares: np.ndarray
    """The share of people with one row, with two, and so on."""
    measured: list[list[str]]
    """The sets of columns that were measured together."""

    def save(self, folder: Path) -> None:
        head = {
            "format": FORMAT.version,
            "schema": self.schema.to_dict(),
            "rows": self.rows,
            "group_shares": self.group_shares.tolist(),
            "measured": self.measured,
        }
        save_in_parts(folder / FILE, head, "columns", map(_as_json, self.columns))

    @classmethod
    def load(cls, folder: Path) -> "TableModel":
        read = FORMAT.parse((folder / FILE).read_bytes(), FILE, _with_packed_factor)
        columns = [
            ColumnModel(step=each.pop("step", None), **{key: np.asarray(values) for key, values in each.items()})
            for each in read["columns"]
        ]
        return cls(
            Schema.parse(read["schema"]), read["rows"], columns, np.array(read["group_shares"]), read["measured"]
        )


def _as_json(column: ColumnModel) -> dict[str, Any]:
    values = vars(column) | {"factor": column.factor.astype(float).round(6)}
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def _with_packed_factor(read: dict[str, Any]) -> dict[str, Any]:
    """As lists of floats, the factors of a wide table would take a gigabyte."""
    return read | {"factor": np.array(read["factor"])} if "factor" in read else read
