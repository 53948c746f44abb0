"""What the page of an `attribute-ranking` release shows, read from the release's own files."""

from typing import Any

from marketplace.portal.products.files import OwnedFiles
from mechanisms.products.attribute_ranking.classifiers import ATTRIBUTES, RANKING
from mechanisms.products.attribute_ranking.options import RankingOptions


def context(files: OwnedFiles) -> dict[str, Any]:
    ranking, known = files.json(RANKING), files.json(ATTRIBUTES)
    measured = dict(zip(known["names"], known["measured"], strict=True))
    names = list(ranking["be_top_k"])
    rows = [
        {
            "name": name,
            "top": ranking["be_top_k"][name],
            "in_top": _chance(ranking["be_top_k"][name]),
            "above_next": "" if following is None else _chance(ranking["be_larger"][name][following]),
            "measured": measured[name],
        }
        for name, following in zip(names, [*names[1:], None], strict=True)
    ]
    options = RankingOptions.model_validate(files.release.options)
    return {"label": options.label, "k": options.top(len(rows)), "rows": rows, "all_measured": all(known["measured"])}


def _chance(probability: float) -> str:
    """Never rounded to certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"
