"""From a quote to an order. A quote is a GET, so the order that is posted is the one that was priced."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from marketplace.accounts.roles import require_buyer
from marketplace.billing.services import wallet_of
from marketplace.core.errors import Refusal
from marketplace.datasets.guards import require_unstopped
from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import listings, room_for
from marketplace.orders import attachments, offers
from marketplace.orders import services as orders
from marketplace.orders.precision import quote_for_precision
from marketplace.orders.queries import owned_releases, purchases
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.quoting import quote
from marketplace.orders.tiers import USUAL_EPSILON, tiers_beside, usual_epsilon
from marketplace.orders.work import fill_if_small_copy
from marketplace.portal.forms.attached import choice_for, chooser_of
from marketplace.portal.forms.orders import AcceptForm, JointOrderForm, OptionsForm, SingleOrderForm
from marketplace.portal.pages import Request, Response, done, errors_on, page
from marketplace.portal.templatetags.portal import at_least, exact
from mechanisms.errors import InputError
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.suitability import require_suited
from mechanisms.releases.attached import MAX_BYTES, TOO_LARGE, Attached
from mechanisms.releases.contract import Product

_FOR_A_QUOTE = "for-a-quote"


def _store_files(request: Request, pk: UUID, name: str) -> Response:
    """Leads to the quote that the same form would have asked for with a GET."""
    buyer, asked = require_buyer(request.user), request.POST.copy()
    on_sale(request, pk)
    for option in named_product(name).options.attachable:
        if file := request.FILES.get(chooser_of(option)):
            if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(TOO_LARGE)
            asked[option] = choice_for(attachments.store(Attached(content), buyer.pk), file)
        asked.pop(chooser_of(option), None)
    for control in ("csrfmiddlewaretoken", _FOR_A_QUOTE):
        asked.pop(control, None)
    return redirect(f"{request.path}?{asked.urlencode()}")


def _order_page(view: Callable[..., Response]) -> Callable[..., Response]:
    """A form with a file chooser is posted, since an address cannot hold a file."""
    ordering, storing = page(view), page(_store_files, may_repeat=True)
    return wraps(view)(lambda request, **ids: (storing if _FOR_A_QUOTE in request.POST else ordering)(request, **ids))


@_order_page
def new(request: Request, pk: UUID, name: str) -> Response:
    dataset, product = on_sale(request, pk), named_product(name)
    room = room_for(request.user, dataset)
    require_suited(product, dataset.require_schema())
    usual = usual_epsilon(dataset)
    if not request.GET and room.epsilon < usual:
        with suppress(InputError, Refusal):  # more may fit, where it is already measured
            room = quote(request.user, OrderRequest(dataset.pk, name, usual)).room or room
    first_try = {"epsilon": at_least(min(room.epsilon, usual) or usual)}
    form = SingleOrderForm(product.options, dataset.require_schema(), data=request.GET or first_try)
    if not request.GET and not form.is_valid():
        form = SingleOrderForm(product.options, dataset.require_schema(), initial=first_try)
    context = {"dataset": dataset, "product": product, "form": form, "room": room}
    if form.is_valid():
        with form.showing_refusals():
            given = form.cleaned_data
            wanted = OrderRequest(dataset.pk, name, given["epsilon"] or None, form.options, fresh=given["fresh"])
            return _checkout(request, wanted, context, form.cleaned_data["precision"])
    return render(request, "portal/checkout.html", context)


@_order_page
def joint(request: Request, pk: UUID, name: str) -> Response:
    dataset, product = on_sale(request, pk), named_product(name)
    form = JointOrderForm(product.options, dataset, data=request.GET or None, initial={"epsilon": USUAL_EPSILON})
    room = room_for(request.user, dataset)
    require_suited(product, dataset.require_schema())
    context = {"dataset": dataset, "product": product, "form": form, "is_joint": True, "room": room}
    if form.is_valid():
        with form.showing_refusals():
            datasets = [dataset.pk, *(other.pk for other in form.cleaned_data["others"])]
            wanted = OrderRequest(None, name, form.cleaned_data["epsilon"] or None, form.options, datasets=datasets)
            return _checkout(request, wanted, context, form.cleaned_data["precision"])
    return render(request, "portal/checkout.html", context)


@page
def resale(request: Request, pk: UUID) -> Response:
    if not (release := next((found for rows in offers.everything() for found in rows.filter(pk=pk)), None)):
        raise Http404
    context = {"dataset": release.dataset, "product": named_product(release.product)}
    return _checkout(request, OrderRequest(release=release.pk), context)


@page
def derive(request: Request, pk: UUID, name: str) -> Response:
    source, product = get_object_or_404(owned_releases(request.user), pk=pk), named_product(name)
    require_suited(product, source.version.schema)
    form = OptionsForm(product.derivation_from(source.product).options, source.version.schema, data=request.GET)
    context = {"dataset": source.dataset, "product": product, "form": form}
    if form.is_valid():
        with form.showing_refusals():
            return _checkout(request, OrderRequest(from_release=pk, product=name, options=form.options), context)
    return render(request, "portal/checkout.html", context)


def _checkout(request: Request, wanted: OrderRequest, context: dict[str, Any], precision: str = "") -> Response:
    offered = quote_for_precision(request.user, wanted, precision) if precision else quote(request.user, wanted)
    priced = request.GET.copy()
    if precision:  # what is ordered is the ε that was shown, whatever a later search would find
        wanted, priced["epsilon"] = replace(wanted, epsilon=offered.epsilon), exact(offered.epsilon)
        del priced["precision"]
    accept = AcceptForm(offered, request.POST if request.method == "POST" else None)
    is_accepted = accept.is_valid()
    # Whether or not it is still valid: the first of two clicks changes the quote.
    if accept.is_bound and (placed := purchases(request.user).filter(idempotency_key=accept.cleaned_data.get("key"))):
        return done(request, "This order was already placed, so no second one was made.", "portal:order", placed[0].pk)
    if is_accepted:
        with errors_on(accept):
            agreed = replace(wanted, max_price=offered.price, licence=offered.licence)
            agreed = replace(agreed, purpose=accept.cleaned_data["purpose"])
            order = orders.place(request.user, agreed, str(accept.cleaned_data["key"]))
            fill_if_small_copy(order)
            draw = f"?{request.GET.urlencode()}" if "then" in request.GET else ""
            return redirect(reverse("portal:order", args=[order.pk]) + draw)
    wallet = wallet_of(require_buyer(request.user))
    owned = set(owned_releases(request.user).filter(dataset=offered.dataset).values_list("pk", flat=True))
    context = context | {"quote": offered, "accept": accept, "wallet": wallet, "owned": owned, "priced": priced}
    context["tiers"] = tiers_beside(offered, wanted)
    context["room"] = offered.room  # an owner knows better than the copy of its totals
    return render(request, "portal/checkout.html", context)


def on_sale(request: Request, pk: UUID) -> Dataset:
    buyer, dataset = require_buyer(request.user), get_object_or_404(listings(), pk=pk)
    require_unstopped(buyer, dataset)
    return dataset


def named_product(name: str) -> Product[Any, Any]:
    if name not in PRODUCTS:
        raise Http404
    return PRODUCTS[name]
