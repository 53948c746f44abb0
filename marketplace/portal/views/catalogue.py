from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from marketplace.core.errors import NotFound
from marketplace.datasets import dcat, queries
from marketplace.datasets.guards import stop_on
from marketplace.datasets.models import Dataset
from marketplace.datasets.search import Search
from marketplace.orders.queries import already_made, owned_releases
from marketplace.portal.forms.search import SearchForm
from marketplace.portal.pages import PAGE_SIZE, Request, Response, page, paged
from mechanisms.joint.schemas import joint_products
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.suitability import why_not
from mechanisms.releases.free_sample import sample_columns, sample_csv


@page
def catalogue(request: Request) -> Response:
    form = SearchForm(request.GET)
    found = Search(**form.cleaned_data).narrow(queries.catalogue()) if form.is_valid() else Dataset.objects.none()
    rows = paged(request, found)
    joinable = queries.count_joinable(rows)
    cards = [(dataset, joinable.get(dataset.join_key)) for dataset in rows]
    return render(request, "portal/catalogue.html", {"form": form, "rows": rows, "cards": cards})


@never_cache
def listing(request: HttpRequest, pk: UUID) -> Response:
    """To a visitor, one that is not public looks like one that does not exist."""
    is_let_in = request.user.is_authenticated and request.user.is_approved
    if is_let_in or not (dataset := queries.public_catalogue().filter(pk=pk).first()):
        return _whole_listing(request, pk=pk)
    schema = dataset.require_schema()
    products = [each for each in PRODUCTS.values() if schema.kind in each.takes and not why_not(each, schema)]
    return render(request, "portal/public_listing.html", {"dataset": dataset, "schema": schema, "products": products})


@page
def _whole_listing(request: Request, pk: UUID) -> Response:
    dataset = _listed(pk)
    schema = dataset.require_schema()
    context = {
        "dataset": dataset,
        "schema": schema,
        "sample_columns": sample_columns(schema),
        "budget": queries.budget_summary(request.user, dataset),
        "products": [(each, why_not(each, schema)) for each in PRODUCTS.values() if schema.kind in each.takes],
        "room": queries.room_for(request.user, dataset),
        "rows": paged(request, already_made(dataset)),
        "measured": set(already_made(dataset).order_by().values_list("product", flat=True).distinct()),
        "owned": set(owned_releases(request.user).filter(dataset=dataset).values_list("pk", flat=True)),
        "joinable": queries.joinable_with(dataset)[:PAGE_SIZE],
        "joint_products": joint_products(),
        "may_order": request.user.is_buyer and not stop_on(request.user.membership.organisation, dataset),
        "is_own": request.user.provides_for(dataset.provider_id),
    }
    return render(request, "portal/listing.html", context)


@page
def sample(request: Request, pk: UUID) -> Response:
    schema = _listed(pk).require_schema()
    headers = {"Content-Disposition": 'attachment; filename="dummy-sample.csv"'}
    return HttpResponse(sample_csv(schema), content_type="text/csv; charset=utf-8", headers=headers)


@page
def download(request: Request) -> Response:
    """The API takes no session, so a signed-in browser needs this address of its own."""
    rows = paged(request, queries.catalogue())
    return JsonResponse(dcat.catalogue_page(request, rows), content_type=dcat.MEDIA_TYPE)


def _listed(pk: UUID) -> Dataset:
    if off_sale := Dataset.objects.filter(pk=pk, status__in=[Dataset.Status.PAUSED, Dataset.Status.WITHDRAWN]).first():
        cause = (
            "is at another node, and is no longer offered here" if off_sale.provider.peer else f"is {off_sale.status}"
        )
        raise NotFound(f"This data set {cause}. What you bought stays yours.")
    return get_object_or_404(queries.listings(), pk=pk)
