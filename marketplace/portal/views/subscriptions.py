"""Subscribing to what a quote shows, and each side's view of a subscription."""

from dataclasses import replace
from uuid import UUID

from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from marketplace.accounts.roles import require_buyer, require_member
from marketplace.portal.forms.orders import OrderForm
from marketplace.portal.forms.subscriptions import ResumeForm, SubscribeForm
from marketplace.portal.pages import Request, Response, done, errors_on, page, paged, post_only
from marketplace.portal.views.buying import named_product, on_sale
from marketplace.subscriptions import queries, quoting, services
from marketplace.subscriptions.models import Subscription
from marketplace.subscriptions.quoting import SubscriptionRequest


@page
def subscribe(request: Request, pk: UUID, name: str) -> Response:
    """Its address holds the order form's choices."""
    require_buyer(request.user)
    quoting.refuse_withdrawn(pk)
    dataset, product = on_sale(request, pk), named_product(name)
    chosen, quote_page = (
        OrderForm(product.options, dataset.require_schema(), data=request.GET),
        _quote_page(request, pk, name),
    )
    if not (chosen.is_valid() and chosen.cleaned_data["epsilon"]):
        return redirect(quote_page)
    wanted = SubscriptionRequest(pk, name, chosen.cleaned_data["epsilon"], chosen.options)
    offered = quoting.quote(request.user, wanted)
    form = SubscribeForm(offered, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            given = form.cleaned_data
            if given.get("own_period"):
                wanted = replace(wanted, own_period=True, options=chosen.options | {"period": None})
            wanted = replace(
                wanted, include_current=given["include_current"], max_price=form.top_price, licence=offered.licence
            )
            wanted = replace(wanted, purpose=given["purpose"])
            return redirect("portal:subscription", services.subscribe(request.user, wanted, str(given["key"])).pk)
    context = {"dataset": dataset, "product": product, "quote": offered, "form": form, "quote_page": quote_page}
    return render(request, "portal/subscribe.html", context)


@page
def subscriptions(request: Request) -> Response:
    require_member(request.user)
    return render(request, "portal/subscriptions.html", {"rows": paged(request, queries.visible(request.user))})


@page
def subscription(request: Request, pk: UUID) -> Response:
    return _show(request, _subscription(request, pk))


@post_only
def resume(request: Request, pk: UUID) -> Response:
    shown = _subscription(request, pk)
    services.require_its_buyer(request.user, shown)
    form = ResumeForm(shown, queries.waiting(shown), request.POST)
    if form.is_valid():
        with errors_on(form):
            skip, purpose = form.cleaned_data.get("skip", ()), form.cleaned_data.get("purpose")
            services.resume(request.user, shown, form.top_price, shown.dataset.licence, skip, form.new_epsilon, purpose)
            if shown.status == Subscription.Status.PAUSED:
                return done(request, "Your terms are saved, but the subscription is paused.", "portal:subscription", pk)
            return done(request, "The subscription goes on, on these terms.", "portal:subscription", pk)
    return _show(request, _subscription(request, pk), form)


@post_only
def approve(request: Request, pk: UUID) -> Response:
    services.approve(request.user, _subscription(request, pk))
    return done(request, "The subscription is approved.", "portal:subscription", pk)


@post_only
def reject(request: Request, pk: UUID) -> Response:
    services.reject(request.user, _subscription(request, pk), request.POST.get("reason", ""))
    return done(request, "The subscription is rejected.", "portal:subscription", pk)


@post_only
def end(request: Request, pk: UUID) -> Response:
    services.end(request.user, _subscription(request, pk), request.POST.get("reason", ""))
    return done(request, "The subscription has ended. Orders already placed go on.", "portal:subscription", pk)


def _show(request: Request, shown: Subscription, form: ResumeForm | None = None) -> Response:
    is_buyer, waiting = request.user.buys_for(shown.buyer_id), queries.waiting(shown)
    provides = request.user.provides_for(shown.dataset.provider_id)
    releases = queries.placements(shown).filter(order__release__isnull=False).values_list("order__release", flat=True)
    context = {
        "subscription": shown,
        "newest": releases.first() if is_buyer else None,
        "rows": paged(request, queries.placements(shown)),
        "waiting": waiting,
        "is_buyer": is_buyer,
        "is_too_dear": is_buyer and shown.is_open and not shown.cause and shown.price > shown.max_price,
        "decides": provides and shown.status == Subscription.Status.AWAITING_APPROVAL,
        "may_end": shown.is_open and (is_buyer or provides),
        "form": form or (ResumeForm(shown, waiting) if is_buyer and shown.is_in_force else None),
    }
    return render(request, "portal/subscription.html", context)


def _subscription(request: Request, pk: UUID) -> Subscription:
    return get_object_or_404(queries.visible(request.user), pk=pk)


def _quote_page(request: Request, pk: UUID, name: str) -> str:
    return f"{reverse('portal:buy', args=[pk, name])}?{request.GET.urlencode()}"
