"""What the page of an `attribute-ranking` release shows, read from the release's own files."""

import json
from typing import Any

from django import template

from marketplace.accounts.models import User
from marketplace.orders import queries
from marketplace.orders.models import Release
from mechanisms.products.attribute_ranking.classifiers import ATTRIBUTES, RANKING
from mechanisms.products.attribute_ranking.product import RankingOptions

register = template.Library()


@register.simple_tag
def ranking_of(release: Release, user: User) -> dict[str, Any]:
    ranking, known = (_read(user, release, name) for name in (RANKING, ATTRIBUTES))
    measured = dict(zip(known["names"], known["measured"], strict=True))
    names = list(ranking["be_top_k"])
    rows = [
        {
            "name": name,
            "top": ranking["be_top_k"][name],
            "above_next": ranking["be_larger"][name].get(following),
            "measured": measured[name],
        }
        for name, following in zip(names, [*names[1:], None], strict=True)
    ]
    options = RankingOptions.model_validate(release.options)
    return {"label": options.label, "k": options.top(len(rows)), "rows": rows, "all_measured": all(known["measured"])}


@register.filter
def chance(probability: float) -> str:
    """Never rounded to certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def _read(user: User, release: Release, name: str) -> Any:
    with queries.open_file(user, release, name)[1] as content:
        return json.load(content)
