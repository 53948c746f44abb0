"""What the page of a `clusters` release draws, read from the release's own files."""

import math
from dataclasses import dataclass
from typing import Any

from marketplace.portal.products.files import OwnedFiles
from mechanisms.products.clusters.options import MAX_K, ClusterOptions
from mechanisms.products.clusters.product import DEVIATIONS
from mechanisms.products.shared.noisy_counts import is_faint

_LABELLED_ROWS = 20
_ROW_PIXELS, _LEAST_ROW_PIXELS = 20, 6


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def __str__(self) -> str:
        decimals = _decimals(self.error)
        return f"{self.value:z,.{decimals}f} ± {self.error:,.{decimals}f}"


def context(files: OwnedFiles) -> dict[str, Any]:
    schema = files.schema
    columns = ClusterOptions.model_validate(files.release.options).chosen(schema)
    values, errors = (_numbers(files, name) for name in ("clusters.csv", "errors.csv"))
    rows = [list(map(Estimate, *pair)) for pair in zip(values, errors, strict=True)]
    *centres, sizes = zip(*rows, strict=True)
    step = max(_LEAST_ROW_PIXELS, min(_ROW_PIXELS, _ROW_PIXELS * _LABELLED_ROWS // len(rows)))
    panels = [_panel("People", sizes, (0, math.inf), step, from_zero=True)]
    panels += [_panel(name, column, schema.limits(name), step) for name, column in zip(columns, centres, strict=True)]
    return {
        "columns": columns,
        "rows": [
            {"centre": centre, "size": size, "is_faint": is_faint(size.value, size.error / DEVIATIONS)}
            for *centre, size in rows
        ],
        "panels": panels,
        "height": step * len(rows),
        "radius": min(3, step // 3),
        "label_every": 1 if len(rows) <= _LABELLED_ROWS else 5,
        "numbers": {"values": values, "errors": errors},
    }


def _numbers(files: OwnedFiles, name: str) -> list[list[float]]:
    _header, *rows = files.rows(name, MAX_K)
    return [[float(cell) if "." in cell or "e" in cell else int(cell) for cell in row] for row in rows]


def _panel(
    name: str, estimates: tuple[Estimate, ...], limits: tuple[float, float], step: int, from_zero: bool = False
) -> dict[str, Any]:
    """One column's dots and error bars, in percent of an axis that spans the bars within the column's limits."""
    low = 0 if from_zero else max(limits[0], min(each.value - each.error for each in estimates))
    high = min(limits[1], max(each.value + each.error for each in estimates))

    def across(value: float) -> str:
        share = min(1, max(0, (value - low) / (high - low))) if high > low else 0.5
        return f"{share:.1%}"

    marks = [
        {
            "y": at * step + step // 2,
            "x": across(each.value),
            "left": across(each.value - each.error),
            "right": across(each.value + each.error),
            "estimate": each,
        }
        for at, each in enumerate(estimates)
    ]
    decimals = _decimals(high - low)
    return {"name": name, "marks": marks, "ends": [f"{end:z,.{decimals}f}" for end in (low, high)]}


def _decimals(spread: float) -> int:
    """Enough for two digits of `spread`, and none for a count."""
    return 0 if isinstance(spread, int) or spread <= 0 else max(0, 1 - math.floor(math.log10(spread)))
