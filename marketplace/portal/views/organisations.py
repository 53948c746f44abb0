"""An admin's pages for organisations and their members."""

from uuid import UUID

from django.forms import Form
from django.shortcuts import get_object_or_404, render

from marketplace.accounts import member_requests, members, sign_ups
from marketplace.accounts import services as accounts
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_admin
from marketplace.billing import services as billing
from marketplace.portal.forms.members import MemberForm, OrganisationForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted

_FIRST = "You add only its first member. Any other needs an invitation from a member, or a member's consent."
_LATER = "The account is made only when a member who has these roles consents to it."
_REMOVAL = "Their sign-in and tokens end for good. If nobody else has their role, only the operator can give it again."


@page
def organisations(request: Request) -> Response:
    rows = paged(request, accounts.own_organisations(request.user).prefetch_related("memberships__user", "suspension"))
    context = {
        "rows": rows,
        "wallets": [(organisation, billing.wallet_of(organisation)) for organisation in rows],
        "requests": member_requests.waiting(request.user),
        "sign_ups": sign_ups.waiting(request.user).count(),
    }
    return render(request, "portal/organisations.html", context)


@page
def new_organisation(request: Request) -> Response:
    require_admin(request.user)
    form = OrganisationForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            made = accounts.create_organisation(request.user, form.cleaned_data["name"])
            return done(request, f"{made} is created. Now give it a member.", "portal:new-member", made.pk)
    return form_page(request, form, "New organisation", "Create the organisation")


@page
def new_member(request: Request, pk: UUID) -> Response:
    organisation, form = _organisation(request, pk), MemberForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            made = member_requests.add_or_ask(request.user, organisation, **form.cleaned_data)
            when = "now" if isinstance(made, User) else f"once a member of {organisation} consents, under Members"
            return done(request, f"{made.username} can sign in {when}.", "portal:organisations")
    button, lead = ("Ask for consent", _LATER) if organisation.memberships.exists() else ("Create the member", _FIRST)
    return form_page(request, form, f"New member of {organisation}", button, lead)


@page
def deactivate(request: Request, pk: UUID) -> Response:
    require_admin(request.user)
    member = get_object_or_404(members.visible(request.user), pk=pk).user
    if request.method == "POST":
        accounts.deactivate(request.user, member)
        return done(request, f"{member} can no longer sign in or use a token.", "portal:organisations")
    return form_page(request, Form(), f"Remove {member}", "Remove the member", _REMOVAL)


def _organisation(request: Request, pk: UUID) -> Organisation:
    return get_object_or_404(accounts.own_organisations(request.user), pk=pk)
