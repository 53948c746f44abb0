"""What the page of a `synthetic-table` release shows, read from the release's own files."""

from typing import Any

from marketplace.core.errors import NotFound
from marketplace.datasets.guards import stop_on
from marketplace.datasets.queries import catalogue, room_for
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.synthetic_table.distributions import distributions_of
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.suitability import why_not
from mechanisms.products.synthetic_table import quality
from mechanisms.releases.contract import Product

_LEAST_SHOWN = 10
_WITH_INTERVALS = ("statistics", "regression")


def context(files: OwnedFiles) -> dict[str, Any]:
    return {"distributions": distributions_of(files), "quality": _quality(files), "instead": _instead(files)}


def _instead(files: OwnedFiles) -> list[Product[Any, Any]]:
    """The products with honest intervals that this buyer can order from the data set today."""
    user, dataset = files.user, catalogue().filter(pk=files.release.dataset_id).first()
    if not dataset or stop_on(user.membership.organisation, dataset) or not room_for(user, dataset).epsilon:
        return []
    return [PRODUCTS[name] for name in _WITH_INTERVALS if not why_not(PRODUCTS[name], dataset.require_schema())]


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
    return {
        "overall": _text(report["one_way_error"]),
        "parts": parts,
        "more": len(relations) - len(shown),
        "unrelated": report.get("unrelated_columns", []),
        "history": report.get("history"),
        "rules": report.get("rules", []),
    }


def _bars(rows: list[dict[str, Any]], scale: float) -> list[dict[str, Any]]:
    return [
        row | {"text": _text(row), "left": row["low"] * scale, "width": max(1, (row["high"] - row["low"]) * scale)}
        for row in rows
    ]


def _text(interval: dict[str, float]) -> str:
    return f"{interval['low']:.1%} to {interval['high']:.1%}"
