from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from marketplace.datasets import queries
from marketplace.orders.queries import owned_releases, releases_on_sale
from marketplace.portal.pages import Request, Response, page, paged
from mechanisms.data.dummy import dummy_csv
from mechanisms.products import PRODUCTS


@page
def catalogue(request: Request) -> Response:
    return render(request, "portal/catalogue.html", {"rows": paged(request, queries.catalogue())})


@page
def listing(request: Request, pk: UUID) -> Response:
    dataset = get_object_or_404(queries.catalogue(), pk=pk)
    schema = dataset.versions.latest("number").schema
    context = {
        "dataset": dataset,
        "schema": schema,
        "budget": queries.budget_summary(request.user, dataset),
        "products": [product for product in PRODUCTS.values() if schema.kind in product.takes],
        "rows": paged(request, releases_on_sale().filter(dataset=dataset)),
        "owned": set(owned_releases(request.user).filter(dataset=dataset).values_list("pk", flat=True)),
        "is_own": request.user.provides_for(dataset.provider_id),
    }
    return render(request, "portal/listing.html", context)


@page
def sample(request: Request, pk: UUID) -> Response:
    schema = get_object_or_404(queries.catalogue(), pk=pk).versions.latest("number").schema
    headers = {"Content-Disposition": 'attachment; filename="dummy-sample.csv"'}
    return HttpResponse(dummy_csv(schema), content_type="text/csv; charset=utf-8", headers=headers)
