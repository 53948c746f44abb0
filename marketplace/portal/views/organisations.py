"""An admin's pages for organisations, their members and top-ups, and the other admins."""

from uuid import UUID

from django.forms import Form
from django.shortcuts import get_object_or_404, render

from marketplace.accounts import member_requests, members, sign_ups
from marketplace.accounts import services as accounts
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_admin
from marketplace.billing import services as billing
from marketplace.billing import top_ups
from marketplace.portal.forms.admin import ReversalForm, TopUpForm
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


@page
def current_admins(request: Request) -> Response:
    return render(request, "portal/admins.html", {"admins": accounts.current_admins(request.user)})


@page
def remove_admin(request: Request, pk: UUID) -> Response:
    admin, form = get_object_or_404(accounts.current_admins(request.user), pk=pk), Form(**posted(request))
    if form.is_valid():
        with errors_on(form):
            accounts.remove_admin(request.user, admin)
            return done(request, f"{admin} can no longer sign in or use a token.", "portal:admins")
    whose = "Your own" if admin == request.user else "Their"
    return form_page(request, form, f"Remove {admin}", "Remove the admin", f"{whose} sign-in and tokens end for good.")


@page
def top_up(request: Request, pk: UUID) -> Response:
    organisation = _organisation(request, pk)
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
            told = f"{added.target} has {added.amount:,} fewer credits."
            return done(request, told, "portal:top-up", added.target_id)
    lead = (
        f"{added.by} added {added.amount:,} credits on {added.created_at:%-d %b %Y at %H:%M}. Reversing that takes "
        f"the wallet from {wallet.available:,} credits to {wallet.available - added.amount:,}. "
        "Both entries stay on its statement."
    )
    return form_page(request, form, f"Reverse a top-up of {added.target}", "Reverse the top-up", lead)


def _organisation(request: Request, pk: UUID) -> Organisation:
    return get_object_or_404(accounts.own_organisations(request.user), pk=pk)
