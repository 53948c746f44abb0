"""What pages say of a release: its guarantee in plain words, its picture, lines to paste and the way to a draw."""

import math
import shlex
from decimal import Decimal

from django import template
from django.urls import reverse
from django.utils.http import urlencode

from marketplace.orders.draws import Draw
from marketplace.orders.models import Release
from marketplace.portal.pages import Request
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.pictures import picture
from mechanisms.products.registry import find_product

register = template.Library()


@register.simple_tag
def picture_of(release: Release, request: Request) -> str | None:
    return picture(OwnedFiles(release, request.user), request)


@register.filter
def makes_up_cut_rows(release: Release) -> bool:
    return find_product(release.product).makes_up_cut_rows


@register.simple_tag
def lines_to_paste(release: Release, request: Request) -> dict[str, str]:
    """No line holds a title, a column or a peer's file name, so no one's text can become a command."""
    loading = find_product(release.product).loading_for(release.schema, release.options)
    address = request.build_absolute_uri(reverse("api:release-file", args=[release.pk, loading.file]))
    return {
        "curl": f'curl --fail -O -H "Authorization: Bearer $STOA_TOKEN" \\\n  {shlex.quote(address)}',
        "pandas": f"import pandas\n\n{loading.lines}\nprint(table.head())",
    }


@register.filter
def best_guess(epsilon: Decimal | float, delta: float) -> int:
    """Of 100 guesses at even odds whether a person is in the data, at most (e^ε + δ) / (e^ε + 1) are right."""
    odds_against = math.exp(-float(epsilon))
    return math.ceil(100 * (1 + delta * odds_against) / (1 + odds_against))


@register.filter
def first_step(draw: Draw) -> str:
    """A resale hands its query on to its order's page, which offers the draw."""
    if draw.is_owned:
        return f"{reverse('portal:derive', args=[draw.release.pk, draw.release.product])}?{urlencode(draw.options)}"
    return f"{reverse('portal:resale', args=[draw.release.pk])}?{urlencode({'then': 'draw', **draw.options})}"
