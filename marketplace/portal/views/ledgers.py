"""Ledgers and their caps. Admins see these pages, so none reads an upload, which holds all learnt from a file."""

from uuid import UUID

from django.db.models import Prefetch
from django.shortcuts import get_object_or_404, render

from marketplace.accounts import sign_ups
from marketplace.accounts.roles import require_admin
from marketplace.care.cap_changes import change_cap, foresee
from marketplace.datasets.queries import budget_for
from marketplace.ledger import caps
from marketplace.ledger.models import CapRequest, Entry
from marketplace.ledger.queries import own_ledgers, summarise, visible_cap_requests, visible_entries, visible_ledgers
from marketplace.operations.budgets import (
    WARNING_SHARE,
    count_nearly_spent,
    ever_listed,
    ledgers_fullest_first,
    measuring_orders,
    reuse,
)
from marketplace.portal.forms.admin import CeilingsForm, search_text
from marketplace.portal.forms.care import CapForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, post_only, posted
from marketplace.portal.templatetags.portal import exact
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.wording import counted

_LATEST_ORDERS = 10


@page
def cap(request: Request, pk: UUID) -> Response:
    shown, form = get_object_or_404(own_ledgers(request.user), pk=pk), CapForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            change = foresee(shown, parse_epsilon(form.cleaned_data["epsilon_cap"], "epsilon_cap"))
            # The figures stand in the confirmation, so that it does not count if they have changed since.
            figures = f"{exact(change.now.epsilon_cap)} to {exact(change.after.epsilon_cap)}"
            figures += "".join(f" {order.pk}" for order in change.rejected)
            if change.needs_confirming and request.POST.get("confirmed") != figures:
                context = {"ledger": shown, "change": change, "confirming": form.cleaned_data | {"confirmed": figures}}
                return render(request, "portal/cap_change.html", context)
            asked = change_cap(request.user, shown, **form.cleaned_data)
            outcome = (
                "The admins are asked to raise the cap." if asked else f"The cap is ε = {exact(shown.epsilon_cap)}."
            )
            if change.rejected:
                outcome += f" That rejected {counted(len(change.rejected), 'waiting order')}."
            return done(request, outcome, "portal:ledger", pk)
    lead = (
        f"The cap is ε = {exact(shown.epsilon_cap)}. A lower one applies at once. A higher one weakens the "
        "guarantee for good, so it waits for an admin's consent, even after you have lowered it yourself."
    )
    return form_page(request, form, "Change the cap", "Change the cap", lead)


@page
def ledger(request: Request, pk: UUID) -> Response:
    shown = get_object_or_404(visible_ledgers(request.user), pk=pk)
    entries = visible_entries(request.user).filter(ledger=shown)
    standing = entries.exclude(kind=Entry.Kind.FREE).filter(settlement=None)
    rows = paged(request, entries if "all" in request.GET else standing)
    context = {
        "ledger": shown,
        "budget": summarise(shown),
        "rows": rows,
        "entries": [(entry, entry.units / shown.cap_units) for entry in rows],
        "reuse": reuse(shown),
        "orders": measuring_orders(shown)[:_LATEST_ORDERS],
        "is_own": request.user.provides_for(shown.owner_id),
    }
    return render(request, "portal/ledger.html", context)


@page
def budgets(request: Request) -> Response:
    require_admin(request.user)
    search = search_text(request.GET)
    rows = paged(request, ledgers_fullest_first(search))
    pending = visible_cap_requests(request.user).filter(status=CapRequest.Status.PENDING)
    context = {
        "rows": rows,
        "search": search,
        "budgets": [
            (ledger, dataset, budget_for(dataset) if dataset else summarise(ledger))
            for ledger in rows
            for dataset in ledger.listed or [None]
        ],
        "warning_share": WARNING_SHARE,
        "nearly_spent": count_nearly_spent(),
        "sign_ups": sign_ups.waiting(request.user).count(),
        "requests": pending.prefetch_related(Prefetch("ledger__datasets", ever_listed(), to_attr="listed")),
        "ceilings": caps.ceilings(),
    }
    return render(request, "portal/budgets.html", context)


@page
def consent(request: Request, pk: UUID) -> Response:
    asked = get_object_or_404(visible_cap_requests(request.user), pk=pk)
    if request.method == "POST":
        caps.consent(request.user, asked)
        return done(request, "The cap is raised, and your consent is in the ledger.", "portal:budgets")
    caps.require_undecided(request.user, asked)
    context = {"ledger": asked.ledger, "asked": asked, "change": foresee(asked.ledger, asked.epsilon_cap)}
    return render(request, "portal/cap_change.html", context)


@post_only
def decline(request: Request, pk: UUID) -> Response:
    caps.decline(request.user, get_object_or_404(visible_cap_requests(request.user), pk=pk))
    return done(request, "The request is declined.", "portal:budgets")


@page
def ceilings(request: Request) -> Response:
    require_admin(request.user)
    now = caps.ceilings()
    form = CeilingsForm(initial={"epsilon": exact(now.epsilon), "delta": f"{now.delta:g}"}, **posted(request))
    if form.is_valid():
        with errors_on(form):
            caps.set_ceilings(request.user, **form.cleaned_data)
            return done(request, "The ceilings are set.", "portal:budgets")
    return form_page(request, form, "Ceilings", "Set the ceilings", "The most that a new ledger may open with.")
