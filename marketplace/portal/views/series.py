"""The page of a series, which any of its releases leads to."""

from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.orders import series
from marketplace.orders.option_words import options_in_words
from marketplace.orders.queries import owned_releases
from marketplace.portal.pages import Request, Response, page
from marketplace.portal.products.pictures import picture_over_time


@page
def show(request: Request, pk: UUID) -> Response:
    release = get_object_or_404(owned_releases(request.user), pk=pk)
    found = series.series_of(request.user, release)
    context = {
        "release": release,
        "series": found,
        "question": options_in_words(series.question_of(release), release.product),
        "table": series.table_of(release),
        "picture": picture_over_time(found, request),
    }
    return render(request, "portal/series.html", context)


@page
def download(request: Request, pk: UUID) -> Response:
    return series.download(request.user, get_object_or_404(owned_releases(request.user), pk=pk))
