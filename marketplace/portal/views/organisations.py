"""An admin's pages for organisations and their members."""

from uuid import UUID

from django.forms import Form
from django.shortcuts import get_object_or_404, render

from marketplace.accounts import services as accounts
from marketplace.accounts import sign_ups
from marketplace.accounts.models import Membership, Organisation
from marketplace.accounts.roles import require_admin
from marketplace.billing import services as billing
from marketplace.portal.member_forms import MemberForm, OrganisationForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted


@page
def organisations(request: Request) -> Response:
    rows = paged(request, accounts.own_organisations(request.user).prefetch_related("memberships__user", "suspension"))
    wallets = [(organisation, billing.wallet_of(organisation)) for organisation in rows]
    context = {"rows": rows, "wallets": wallets, "sign_ups": sign_ups.waiting(request.user).count()}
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
            member = accounts.create_member(request.user, organisation, **form.cleaned_data)
            return done(request, f"{member} can now sign in.", "portal:organisations")
    return form_page(request, form, f"New member of {organisation}", "Create the member")


@page
def deactivate(request: Request, pk: UUID) -> Response:
    require_admin(request.user)
    member = get_object_or_404(Membership, pk=pk).user
    if request.method == "POST":
        accounts.deactivate(request.user, member)
        return done(request, f"{member} can no longer sign in or use a token.", "portal:organisations")
    return form_page(request, Form(), f"Remove {member}", "Remove the member", "Their sign-in and tokens end for good.")


def _organisation(request: Request, pk: UUID) -> Organisation:
    return get_object_or_404(accounts.own_organisations(request.user), pk=pk)
