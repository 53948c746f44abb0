"""How people join: an admin's decision on a sign-up, and a member's invitation."""

from uuid import UUID

from django.contrib.auth import login
from django.forms import Form
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from marketplace.accounts import invitations, sign_ups
from marketplace.accounts.roles import require_member
from marketplace.errors import NotFound
from marketplace.portal.member_forms import AcceptanceForm, InvitationForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted


@page
def members(request: Request) -> Response:
    organisation, form = require_member(request.user), InvitationForm(request.user, **posted(request))
    if form.is_valid():
        with errors_on(form):
            sent = invitations.invite(request.user, **form.cleaned_data)
            return done(request, f"An invitation is on its way to {sent.email}.", "portal:members")
    context = {
        "form": form,
        "members": organisation.memberships.filter(user__is_active=True).select_related("user").order_by("created_at"),
        "invitations": invitations.pending(request.user),
        "days": invitations.DAYS_VALID,
    }
    return render(request, "portal/members.html", context)


@require_POST
@page
def withdraw(request: Request, pk: UUID) -> Response:
    invitations.withdraw(request.user, get_object_or_404(require_member(request.user).invitations, pk=pk))
    return done(request, "The invitation is withdrawn.", "portal:members")


@never_cache
def invitation(request: Request, secret: str) -> Response:
    try:
        invited = invitations.find(secret)
    except NotFound as refusal:
        return render(request, "portal/refused.html", {"cause": refusal}, status=refusal.status)
    form = AcceptanceForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            login(request, invitations.accept(invited, **form.cleaned_data))
            return done(request, f"You are now a member of {invited.organisation}.", "portal:catalogue")
    lead = f"{invited.invited_by} has invited {invited.email}. Choose how you will sign in."
    return form_page(request, form, f"Join {invited.organisation}", "Join", lead)


@page
def waiting(request: Request) -> Response:
    return render(request, "portal/sign_ups.html", {"rows": paged(request, sign_ups.waiting(request.user))})


@require_POST
@page
def approve(request: Request, pk: UUID) -> Response:
    organisation = get_object_or_404(sign_ups.waiting(request.user), organisation=pk).organisation
    sign_ups.approve(request.user, organisation)
    return done(request, f"{organisation} is approved. Its wallet is empty until you top it up.", "portal:sign-ups")


@page
def decline(request: Request, pk: UUID) -> Response:
    organisation = get_object_or_404(sign_ups.waiting(request.user), organisation=pk).organisation
    if request.method == "POST":
        sign_ups.decline(request.user, organisation)
        return done(request, f"{organisation} is declined.", "portal:sign-ups")
    return form_page(request, Form(), f"Decline {organisation}", "Decline the sign-up", "Its account is deleted.")
