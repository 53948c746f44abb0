"""An admin adds credits to a wallet, or takes them back."""

from uuid import UUID

from django.shortcuts import get_object_or_404, render

from marketplace.accounts import services as accounts
from marketplace.billing import services as billing
from marketplace.billing import top_ups
from marketplace.portal.forms.wallet import ReversalForm, TopUpForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted


@page
def top_up(request: Request, pk: UUID) -> Response:
    organisation = get_object_or_404(accounts.own_organisations(request.user), pk=pk)
    form, twin = TopUpForm(**posted(request)), None
    if form.is_valid():
        with errors_on(form):
            try:
                transfer = billing.top_up(request.user, organisation, **form.cleaned_data, may_be_resent=True)
                return done(request, f"{organisation} has {transfer.amount:,} more credits.", "portal:organisations")
            except billing.RepeatedTopUp as repeat:
                twin = repeat.twin
    context = {
        "organisation": organisation,
        "form": form,
        "twin": twin,
        "wallet": billing.wallet_of(organisation),
        "rows": paged(request, top_ups.history(request.user).filter(target=organisation)),
    }
    return render(request, "portal/top_up.html", context)


@page
def reverse(request: Request, pk: UUID) -> Response:
    added, form = get_object_or_404(top_ups.history(request.user), pk=pk), ReversalForm(**posted(request))
    wallet = billing.wallet_of(added.target)
    top_ups.require_reversible(added, wallet)
    if form.is_valid():
        with errors_on(form):
            top_ups.reverse(request.user, added, **form.cleaned_data)
            return done(
                request, f"{added.target} has {added.amount:,} fewer credits.", "portal:top-up", added.target_id
            )
    lead = (
        f"{added.by} added {added.amount:,} credits on {added.created_at:%-d %b %Y at %H:%M}. Reversing that takes "
        f"the wallet from {wallet.available:,} credits to {wallet.available - added.amount:,}. "
        "Both entries stay on its statement."
    )
    return form_page(request, form, f"Reverse a top-up of {added.target}", "Reverse the top-up", lead)
