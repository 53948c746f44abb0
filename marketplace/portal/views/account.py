"""A user's own account, tokens and wallet."""

from uuid import UUID

from allauth.mfa.utils import is_mfa_enabled
from django.contrib.auth.decorators import login_required
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from marketplace.accounts import services as accounts
from marketplace.accounts.roles import require_member
from marketplace.billing import services as billing
from marketplace.billing.statement import line_of, shown_transfers
from marketplace.portal.forms.members import TokenForm
from marketplace.portal.pages import Request, Response, done, errors_on, page, paged, post_only, posted, with_secret


@never_cache
@login_required
def account(request: Request) -> Response:
    """Open to a sign-up that still waits, too."""
    return render(request, "portal/account.html", {"has_two_factors": is_mfa_enabled(request.user)})


@page
def tokens(request: Request) -> Response:
    form, secret = TokenForm(**posted(request)), None
    if form.is_valid():
        with errors_on(form):
            _, secret = accounts.issue_token(request.user, form.cleaned_data["name"])
            form = TokenForm()
    context = {"form": form, "tokens": accounts.own_tokens(request.user)}
    return with_secret(request, "portal/tokens.html", context, secret)


@post_only
def revoke(request: Request, pk: UUID) -> Response:
    token = get_object_or_404(accounts.tokens_in_care_of(request.user), pk=pk)
    accounts.revoke_token(request.user, token)
    if token.gateway and request.user.is_provider:
        return done(
            request, "The token is revoked, and stops within seconds.", "portal:gateway", token.gateway.dataset_id
        )
    return done(request, "The token is revoked.", "portal:tokens")


@page
def wallet(request: Request) -> Response:
    organisation = require_member(request.user)
    rows = paged(request, shown_transfers(organisation))
    context = {
        "wallet": billing.wallet_of(organisation),
        "earnings": billing.earnings(organisation),
        "rows": rows,
        "lines": [line_of(transfer, organisation) for transfer in rows],
    }
    return render(request, "portal/wallet.html", context)
