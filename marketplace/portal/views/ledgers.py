"""A ledger's entries and its cap."""

from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.care.cap_changes import change_cap, foresee
from marketplace.ledger.models import Entry
from marketplace.ledger.queries import own_ledgers, summarise, visible_entries, visible_ledgers
from marketplace.portal.forms.care import CapForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted
from marketplace.portal.templatetags.portal import exact
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.wording import counted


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
        "is_own": request.user.provides_for(shown.owner_id),
    }
    return render(request, "portal/ledger.html", context)
