"""An admin's pages. None of them reads an upload, which holds all that was learnt from a file."""

from uuid import UUID

from django.db.models import F, FloatField, Prefetch
from django.db.models.functions import Cast
from django.forms import Form
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from marketplace.accounts import services as accounts
from marketplace.accounts.models import Membership, Organisation
from marketplace.accounts.roles import require_admin
from marketplace.billing import services as billing
from marketplace.datasets.queries import local_catalogue
from marketplace.ledger import caps
from marketplace.ledger.models import CapRequest
from marketplace.ledger.queries import summarise, visible_cap_requests, visible_ledgers
from marketplace.portal.forms import CeilingsForm, MemberForm, OrganisationForm, TopUpForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, paged, posted
from marketplace.portal.templatetags.portal import exact


@page
def budgets(request: Request) -> Response:
    require_admin(request.user)
    fullest_first = local_catalogue().order_by(
        -Cast("ledger__spent_units", FloatField()) / F("ledger__cap_units"), "pk"
    )
    rows = paged(request, fullest_first)
    unlisted = visible_ledgers(request.user).filter(spent_units__gt=0).exclude(datasets__in=local_catalogue())
    pending = visible_cap_requests(request.user).filter(status=CapRequest.Status.PENDING)
    context = {
        "rows": rows,
        "budgets": [(dataset, summarise(dataset.ledger, dataset.limits)) for dataset in rows],
        "unlisted": unlisted,
        "requests": pending.prefetch_related(Prefetch("ledger__datasets", local_catalogue(), to_attr="listed")),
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
    rows = paged(request, accounts.own_organisations(request.user).prefetch_related("memberships__user"))
    wallets = [(organisation, billing.wallet_of(organisation)) for organisation in rows]
    return render(request, "portal/organisations.html", {"rows": rows, "wallets": wallets})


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
