"""An admin adds credits to a wallet."""

from uuid import UUID

from django.shortcuts import get_object_or_404

from marketplace.accounts import services as accounts
from marketplace.billing import services as billing
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, posted
from marketplace.portal.wallet_forms import TopUpForm


@page
def top_up(request: Request, pk: UUID) -> Response:
    organisation = get_object_or_404(accounts.own_organisations(request.user), pk=pk)
    form = TopUpForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            transfer = billing.top_up(request.user, organisation, **form.cleaned_data)
            return done(request, f"{organisation} has {transfer.amount:,} more credits.", "portal:organisations")
    return form_page(request, form, f"Top up {organisation}", "Add the credits")
