"""How people join and get roles: an admin's decision on a sign-up, and a member's invitation or consent."""

from uuid import UUID

from django.contrib.auth import login
from django.forms import Form
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from marketplace.accounts import invitations, member_requests, members, sign_ups
from marketplace.accounts.roles import describe, require_member
from marketplace.core.errors import Forbidden, NotFound
from marketplace.portal.forms.members import AcceptanceForm, ChangeOfRolesForm, InvitationForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, post_only, posted

_ADMINS_SAY = "You can take any role away, but give only one that no other member of the organisation has ever had."
_MEMBERS_SAY = "You can give or take only a role that you have."


@page
def colleagues(request: Request) -> Response:
    require_member(request.user)
    form = InvitationForm(request.user, **posted(request))
    if form.is_valid():
        with errors_on(form):
            sent = invitations.invite(request.user, **form.cleaned_data)
            return done(request, f"An invitation is on its way to {sent.email}.", "portal:members")
    context = {
        "form": form,
        "members": members.visible(request.user),
        "requests": member_requests.waiting(request.user),
        "invitations": invitations.pending(request.user),
        "days": invitations.DAYS_VALID,
    }
    return render(request, "portal/members.html", context)


@page
def roles(request: Request, pk: UUID) -> Response:
    member = get_object_or_404(members.visible(request.user), pk=pk)
    form = ChangeOfRolesForm(request.user, member, **posted(request))
    if form.is_valid():
        try:
            with errors_on(form):
                members.change_roles(request.user, member, **form.cleaned_data)
                return done(request, f"{member.user} is a {describe(member.roles)}.", _list_for(request))
        except Forbidden as refusal:  # another choice may be allowed
            form.add_error(None, str(refusal))
    lead = _ADMINS_SAY if request.user.is_admin else _MEMBERS_SAY
    return form_page(request, form, f"Roles of {member.user}", "Save the roles", lead)


@post_only
def consent(request: Request, pk: UUID) -> Response:
    user = member_requests.consent(request.user, get_object_or_404(member_requests.waiting(request.user), pk=pk))
    return done(request, f"{user} is now a member, and should change their password.", "portal:members")


@post_only
def refuse(request: Request, pk: UUID) -> Response:
    asked = get_object_or_404(member_requests.waiting(request.user), pk=pk)
    member_requests.decline(request.user, asked)
    return done(request, f"{asked.username} will not be added.", _list_for(request))


@post_only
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
            return done(request, f"You are now a member of {invited.organisation}.", "portal:home")
    lead = f"{invited.invited_by} has invited {invited.email}. Choose how you will sign in."
    return form_page(request, form, f"Join {invited.organisation}", "Join", lead)


@page
def waiting(request: Request) -> Response:
    return render(request, "portal/sign_ups.html", {"rows": paged(request, sign_ups.waiting(request.user))})


@post_only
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


def _list_for(request: Request) -> str:
    return "portal:organisations" if request.user.is_admin else "portal:members"
