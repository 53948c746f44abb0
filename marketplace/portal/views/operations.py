"""An admin's operations: stops, payouts, the audit log, exports and the state of the system."""

from collections.abc import Callable
from uuid import UUID

from django.http import HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from marketplace.accounts import action_log, outbox
from marketplace.accounts.models import Suspension
from marketplace.accounts.roles import require_admin
from marketplace.accounts.services import own_organisations
from marketplace.billing import payouts
from marketplace.billing.money import from_cents
from marketplace.datasets.models import Freeze
from marketplace.jobs.models import Worker
from marketplace.operations import exports, health, queues, stops
from marketplace.portal.forms.admin import PayoutForm, ReasonForm, search_text
from marketplace.portal.pages import PAGE_SIZE, Request, Response, done, errors_on, form_page, page, paged, posted

_STOPS = (
    "New orders are refused. Waiting ones are rejected, and their credits and budget are freed. "
    "An order that is already running finishes, and what was bought can still be downloaded."
)
_RESUMES = "Orders can be placed again. Those that were rejected stay rejected."


@page
def freeze(request: Request, pk: UUID) -> Response:
    dataset = get_object_or_404(stops.freezable(request.user), pk=pk)
    lead = f"{_STOPS} Its provider sees your reason."
    return _with_reason(request, stops.freeze, "Freeze", dataset, lead, "is frozen")


@page
def unfreeze(request: Request, pk: UUID) -> Response:
    dataset = get_object_or_404(stops.freezable(request.user), pk=pk)
    return _with_reason(request, stops.unfreeze, "Unfreeze", dataset, _RESUMES, "is no longer frozen")


@page
def suspend(request: Request, pk: UUID) -> Response:
    buyer = get_object_or_404(stops.suspendable(request.user), pk=pk)
    lead = f"It can neither buy nor sell. {_STOPS} Its members here see your reason."
    return _with_reason(request, stops.suspend, "Suspend", buyer, lead, "is suspended")


@page
def reinstate(request: Request, pk: UUID) -> Response:
    buyer = get_object_or_404(stops.suspendable(request.user), pk=pk)
    return _with_reason(request, stops.reinstate, "Reinstate", buyer, _RESUMES, "can buy and sell again")


def _with_reason(
    request: Request, act: Callable[..., None], verb: str, subject: object, lead: str, outcome: str
) -> Response:
    form = ReasonForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            act(request.user, subject, form.cleaned_data["reason"])
            return done(request, f"{subject} {outcome}.", "portal:stops")
    return form_page(request, form, f"{verb} {subject}", verb, lead)


@page
def standing_stops(request: Request) -> Response:
    require_admin(request.user)
    context = {
        "freezes": Freeze.objects.select_related("dataset", "by").order_by("-created_at"),
        "suspensions": Suspension.objects.select_related("buyer__peer", "by").order_by("-created_at"),
    }
    return render(request, "portal/stops.html", context)


@page
def earnings(request: Request) -> Response:
    rows = paged(request, payouts.earners(request.user))
    context = {
        "rows": rows,
        "earners": [(each, *map(from_cents, (each.earned, each.paid, each.unpaid))) for each in rows],
        "latest": payouts.history(request.user)[:PAGE_SIZE],
    }
    return render(request, "portal/payouts.html", context)


@page
def pay_out(request: Request, pk: UUID) -> Response:
    provider = get_object_or_404(own_organisations(request.user), pk=pk)
    unpaid = payouts.unpaid(provider)
    form = PayoutForm(initial={"amount": unpaid}, **posted(request))
    if form.is_valid():
        with errors_on(form):
            paid = payouts.pay_out(request.user, provider, **form.cleaned_data)
            return done(request, f"The payout of {paid.amount:,} credits to {provider} is recorded.", "portal:payouts")
    lead = f"{unpaid:,} credits are unpaid. Pay the provider outside Stoa, then record it here. A record is for good."
    return form_page(request, form, f"Payout to {provider}", "Record the payout", lead)


@page
def audit_log(request: Request) -> Response:
    search = search_text(request.GET)
    context = {"rows": paged(request, action_log.events(request.user, search)), "search": search}
    return render(request, "portal/audit.html", context)


@page
def export_ledger(request: Request) -> Response:
    return exports.ledger(request.user)


@page
def export_audit_log(request: Request) -> Response:
    return exports.audit_log(request.user)


@page
def unsent_mail(request: Request) -> Response:
    context = {"rows": paged(request, outbox.failures(request.user)), "days": outbox.SHOWN_FOR.days}
    return render(request, "portal/unsent_mail.html", context)


@page
def system(request: Request) -> Response:
    require_admin(request.user)
    context = {
        "checks": health.checks(),
        "workers": Worker.objects.all(),
        "queues": queues.queues(),
        "failures": queues.failures(),
    }
    return render(request, "portal/system.html", context)


@require_safe
@never_cache
def health_check(request: HttpRequest) -> Response:
    """For anyone, so it says only which parts are up."""
    checks = health.checks()
    parts = {name: "up" if is_up else "down" for name, is_up in checks.items()}
    return JsonResponse(parts, status=200 if all(checks.values()) else 503)
