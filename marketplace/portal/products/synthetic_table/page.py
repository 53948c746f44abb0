"""What the page of a `synthetic-table` release shows, read from the release's own files."""

from typing import Any

from marketplace.core.errors import NotFound
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.synthetic_table.distributions import distributions_of
from mechanisms.products.synthetic_table import quality

_LEAST_SHOWN = 10


def context(files: OwnedFiles) -> dict[str, Any]:
    return {"distributions": distributions_of(files), "quality": _quality(files)}


def _quality(files: OwnedFiles) -> dict[str, Any] | None:
    try:
        report = files.json(quality.FILE)
    except NotFound:
        return None
    columns = [each | {"name": each["column"]} for each in report["columns"]]
    relations = [each | {"name": " × ".join(each["columns"])} for each in report["relations"]]
    shown = relations[: max(len(columns), _LEAST_SHOWN)]
    scale = 100 / max(0.001, *(row["high"] for row in columns + shown))
    parts = [(title, _bars(rows, scale)) for title, rows in [("Column", columns), ("Measured together", shown)] if rows]
    return {"overall": _text(report["one_way_error"]), "parts": parts, "more": len(relations) - len(shown)}


def _bars(rows: list[dict[str, Any]], scale: float) -> list[dict[str, Any]]:
    return [
        row | {"text": _text(row), "left": row["low"] * scale, "width": max(1, (row["high"] - row["low"]) * scale)}
        for row in rows
    ]


def _text(interval: dict[str, float]) -> str:
    return f"{interval['low']:.1%} to {interval['high']:.1%}"
