"""A release's files as data frames. Only this module needs pandas, and nothing imports it until then."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

try:
    import pandas
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("A data frame needs the extra pandas: install stoa-client[pandas].") from error

_DESCRIPTION = "croissant.json"
# A release's main table is the first of these that it has, or else its first table.
_MAIN = (
    *("data.parquet", "statistics.csv", "coefficients.csv", "zones.csv", "clusters.csv"),
    *("tree.json", "ranking.json", "cache.geojson"),
)


def load(names: Sequence[str], wanted: str | None, fetch: Callable[[str], Path]) -> pandas.DataFrame:
    name = _choose(names, wanted)
    if name.endswith(".parquet"):
        return pandas.read_parquet(fetch(name))
    if name.endswith(".csv"):
        texts = _text_columns(json.loads(fetch(_DESCRIPTION).read_bytes()), name) if _DESCRIPTION in names else []
        # So that the category "007" is no number, and "NA" is not missing.
        return pandas.read_csv(fetch(name), dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=[""])
    return pandas.DataFrame(_ROWS.get(name, _features)(json.loads(fetch(name).read_bytes())))


def _choose(names: Sequence[str], wanted: str | None) -> str:
    tables = [name for suffix in (".parquet", ".csv", ".geojson") for name in names if name.endswith(suffix)]
    tables += [name for name in names if name in _ROWS]
    for name in [*(name for name in _MAIN if name in tables), *tables]:
        if wanted in (None, name, PurePath(name).stem):
            return name
    raise ValueError(f"This release has no table {wanted or 'at all'}. Its tables are: {', '.join(tables) or 'none'}.")


def _text_columns(description: dict[str, Any], name: str) -> list[str]:
    tables = [table for table in description.get("recordSet", []) if table["name"] == PurePath(name).stem]
    return [field["name"] for table in tables for field in table["field"] if field["dataType"] == "sc:Text"]


def _features(collection: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for feature in collection["features"]:
        yield {**(feature["properties"] or {}), "geometry": feature["geometry"]}


def _ranks(ranking: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for column, chance in sorted(ranking["be_top_k"].items(), key=lambda entry: -entry[1]):
        yield {"column": column, "be_top_k": chance}


def _nodes(tree: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Level by level. A question's `left` and `right` become the numbers of those rows."""
    nodes = [tree["root"]]
    for node in nodes:
        for side in ("left", "right"):
            if side in node:
                nodes.append(node[side])
                node[side] = len(nodes) - 1
        yield node


_ROWS = {"ranking.json": _ranks, "tree.json": _nodes}
