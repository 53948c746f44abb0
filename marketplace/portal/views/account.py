from allauth.mfa.utils import is_mfa_enabled
from django.contrib.auth.decorators import login_required
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from marketplace.portal.pages import Request, Response


@never_cache
@login_required
def account(request: Request) -> Response:
    """Open to a sign-up that still waits, too."""
    return render(request, "portal/account.html", {"has_two_factors": is_mfa_enabled(request.user)})
