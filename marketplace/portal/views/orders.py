from uuid import UUID

from django.http import FileResponse
from django.shortcuts import get_object_or_404, render

from marketplace.accounts.roles import require_buyer, require_provider
from marketplace.datasets.guards import stop_on
from marketplace.orders import queries, services, sold
from marketplace.orders.earnings import earnings
from marketplace.orders.fidelity import fidelity_of, is_comparable
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order
from marketplace.orders.series import releases_beside
from marketplace.orders.stakes import stake_of
from marketplace.portal.pages import Request, Response, done, page, paged, post_only
from marketplace.subscriptions.queries import awaiting
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.suitability import suited_products


@page
def purchases(request: Request) -> Response:
    require_buyer(request.user)
    return render(request, "portal/purchases.html", {"rows": paged(request, queries.purchases(request.user))})


@page
def sales(request: Request) -> Response:
    require_provider(request.user)
    orders = queries.sales(request.user)
    waiting = orders.filter(status=Order.Status.AWAITING_APPROVAL)
    rest = orders.exclude(status=Order.Status.AWAITING_APPROVAL)
    context = {"waiting": waiting, "waiting_subscriptions": awaiting(request.user), "earnings": earnings(orders)}
    return render(request, "portal/sales.html", context | {"rows": paged(request, rest)})


@page
def order(request: Request, pk: UUID) -> Response:
    shown = _order(request, pk)
    kind = kind_of(shown)
    provides = not kind.why_no_decision and request.user.provides_for(shown.dataset.provider_id)
    decides = provides and shown.status == Order.Status.AWAITING_APPROVAL
    context = {
        "order": shown,
        "kind": kind,
        "parts": kind.parts(shown),
        "decides": decides,
        "stake": stake_of(shown) if decides else None,
        "compares": provides and shown.release and is_comparable(shown.release),
        "sold_files": sold.files_of(request.user, shown) if provides and shown.kind != Order.Kind.DERIVED else [],
        "draws_next": "then" in request.GET and shown.product in PRODUCTS[shown.product].derivations,
        "is_buyer": request.user.buys_for(shown.buyer_id),
    }
    return render(request, "portal/order.html", context)


@post_only
def approve(request: Request, pk: UUID) -> Response:
    services.approve(request.user, _order(request, pk))
    return done(request, "The order is approved.", "portal:sales")


@post_only
def reject(request: Request, pk: UUID) -> Response:
    services.reject(request.user, _order(request, pk), request.POST.get("reason", ""))
    return done(request, "The order is rejected. Its budget and credits are free again.", "portal:sales")


@post_only
def cancel(request: Request, pk: UUID) -> Response:
    services.cancel(request.user, _order(request, pk))
    return done(request, "The order is cancelled.", "portal:order", pk)


@page
def release(request: Request, pk: UUID) -> Response:
    shown = get_object_or_404(queries.owned_releases(request.user), pk=pk)
    suited = [PRODUCTS[name] for name in suited_products(shown.version.schema)]
    context = {
        "release": shown,
        "files": queries.files_of(request.user, shown),
        "in_series": len(releases_beside(request.user, shown)),
        "derivable": [product for product in suited if shown.product in product.derivations],
        "stop": stop_on(require_buyer(request.user), shown.dataset),
    }
    return render(request, "portal/release.html", context)


@page
def download(request: Request, pk: UUID, name: str) -> Response:
    bought = get_object_or_404(queries.owned_releases(request.user), pk=pk)
    file, content = queries.open_file(request.user, bought, name)
    return FileResponse(content, as_attachment=True, filename=file.name)


@page
def fidelity(request: Request, pk: UUID) -> Response:
    sold = get_object_or_404(queries.known_releases(None), pk=pk)
    return render(request, "portal/fidelity.html", {"release": sold, "fidelity": fidelity_of(request.user, sold)})


def _order(request: Request, pk: UUID) -> Order:
    return get_object_or_404(queries.visible_orders(request.user), pk=pk)
