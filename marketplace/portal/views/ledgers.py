"""A ledger's entries and its cap."""

from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.ledger import caps
from marketplace.ledger.models import Entry
from marketplace.ledger.queries import own_ledgers, summarise, visible_entries, visible_ledgers
from marketplace.portal.ledger_forms import CapForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted
from marketplace.portal.templatetags.portal import exact


@page
def cap(request: Request, pk: UUID) -> Response:
    shown, form = get_object_or_404(own_ledgers(request.user), pk=pk), CapForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            asked = caps.change_cap(request.user, shown, **form.cleaned_data)
            outcome = (
                "The admins are asked to raise the cap." if asked else f"The cap is ε = {exact(shown.epsilon_cap)}."
            )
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
        "datasets": shown.datasets.exclude(latest=None),
        "rows": rows,
        "entries": [(entry, entry.units / shown.cap_units) for entry in rows],
        "is_own": request.user.provides_for(shown.owner_id),
    }
    return render(request, "portal/ledger.html", context)
