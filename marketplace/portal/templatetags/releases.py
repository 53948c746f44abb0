"""What every release's page says: its guarantee in plain words, and lines to paste."""

import math
import shlex
from decimal import Decimal

from django import template
from django.http import HttpRequest
from django.urls import reverse

from marketplace.orders.models import Release

register = template.Library()

# No line holds a title, a column or a peer's file name, so no one's text can become a command.
_PARQUET = ("data.parquet", 'table = pandas.read_parquet("data.parquet")')
_LOADING = {
    "synthetic-table": _PARQUET,
    "synthetic-mobility": _PARQUET,
    "clusters": ("clusters.csv", 'table = pandas.read_csv("clusters.csv")'),
    "decision-tree": (
        "tree.json",
        'nodes = [pandas.read_json("tree.json", typ="series")["root"]]\n'
        "for node in nodes:  # each question and leaf, level by level\n"
        '    nodes += [node.pop(side) for side in ("left", "right") if side in node]\n\n'
        "table = pandas.DataFrame(nodes)",
    ),
    "attribute-ranking": (
        "ranking.json",
        'chances = pandas.read_json("ranking.json", typ="series")["be_top_k"]\n'
        'table = pandas.Series(chances).sort_values(ascending=False).to_frame("be_top_k")',
    ),
    "lbs-cache": (
        "cache.geojson",
        'areas = pandas.read_json("cache.geojson", typ="series")["features"]\ntable = pandas.json_normalize(areas)',
    ),
}


@register.simple_tag
def lines_to_paste(release: Release, request: HttpRequest) -> dict[str, str]:
    file, loading = _LOADING[release.product]
    address = request.build_absolute_uri(reverse("api:release-file", args=[release.pk, file]))
    return {
        "curl": f'curl --fail -O -H "Authorization: Bearer $STOA_TOKEN" \\\n  {shlex.quote(address)}',
        "pandas": f"import pandas\n\n{loading}\nprint(table.head())",
    }


@register.filter
def best_guess(epsilon: Decimal | float, delta: float) -> int:
    """Of 100 guesses at even odds whether a person is in the data, at most (e^ε + δ) / (e^ε + 1) are right."""
    odds_against = math.exp(-float(epsilon))
    return math.ceil(100 * (1 + delta * odds_against) / (1 + odds_against))
