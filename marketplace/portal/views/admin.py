"""An admin's pages. None of them reads an upload, which holds all that was learnt from a file."""

from uuid import UUID

from django.db.models import Prefetch
from django.forms import Form
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from marketplace.accounts import services as accounts
from marketplace.accounts import sign_ups
from marketplace.accounts.models import Membership, Organisation
from marketplace.accounts.roles import require_admin
from marketplace.billing import services as billing
from marketplace.ledger import caps
from marketplace.ledger.models import CapRequest
from marketplace.ledger.queries import summarise, visible_cap_requests
from marketplace.oversight.budgets import WARNING_SHARE, count_nearly_spent, ever_listed, ledgers_fullest_first
from marketplace.portal.forms import CeilingsForm, MemberForm, OrganisationForm, TopUpForm
from marketplace.portal.oversight_forms import search_text
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted
from marketplace.portal.templatetags.portal import exact


@page
def budgets(request: Request) -> Response:
    require_admin(request.user)
    search = search_text(request.GET)
    rows = paged(request, ledgers_fullest_first(search))
    pending = visible_cap_requests(request.user).filter(status=CapRequest.Status.PENDING)
    context = {
        "rows": rows,
        "search": search,
        "budgets": [
            (ledger, dataset, summarise(ledger, dataset.limits if dataset else None))
            for ledger in rows
            for dataset in ledger.listed or [None]
        ],
        "warning_share": WARNING_SHARE,
        "nearly_spent": count_nearly_spent(),
        "sign_ups": sign_ups.waiting(request.user).count(),
        "requests": pending.prefetch_related(Prefetch("ledger__datasets", ever_listed(), to_attr="listed")),
        "ceilings": caps.ceilings(),
    }
    return render(request, "portal/budgets.html", context)


@require_POST
@page
def consent(request: Request, pk: UUID) -> Response:
    caps.consent(request.user, get_object_or_404(visible_cap_requests(request.user), pk=pk))
    return done(request, "The cap is raised, and your consent is in the ledger.", "portal:budgets")


@require_POST
@page
def decline(request: Request, pk: UUID) -> Response:
    caps.decline(request.user, get_object_or_404(visible_cap_requests(request.user), pk=pk))
    return done(request, "The request is declined.", "portal:budgets")


@page
def ceilings(request: Request) -> Response:
    require_admin(request.user)
    now = caps.ceilings()
    form = CeilingsForm(initial={"epsilon": exact(now.epsilon), "delta": f"{now.delta:g}"}, **posted(request))
    if form.is_valid():
        with errors_on(form):
            caps.set_ceilings(request.user, **form.cleaned_data)
            return done(request, "The ceilings are set.", "portal:budgets")
    return form_page(request, form, "Ceilings", "Set the ceilings", "The most that a new ledger may open with.")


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


@page
def top_up(request: Request, pk: UUID) -> Response:
    organisation, form = _organisation(request, pk), TopUpForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            transfer = billing.top_up(request.user, organisation, **form.cleaned_data)
            return done(request, f"{organisation} has {transfer.amount:,} more credits.", "portal:organisations")
    return form_page(request, form, f"Top up {organisation}", "Add the credits")


def _organisation(request: Request, pk: UUID) -> Organisation:
    return get_object_or_404(accounts.own_organisations(request.user), pk=pk)
