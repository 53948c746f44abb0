"""An admin's pages. None of them reads an upload, which holds all that was learnt from a file."""

from uuid import UUID

from django.db.models import Prefetch
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from marketplace.accounts import sign_ups
from marketplace.accounts.roles import require_admin
from marketplace.care.cap_changes import foresee
from marketplace.datasets.queries import budget_for
from marketplace.ledger import caps
from marketplace.ledger.models import CapRequest
from marketplace.ledger.queries import summarise, visible_cap_requests
from marketplace.operations.budgets import WARNING_SHARE, count_nearly_spent, ever_listed, ledgers_fullest_first
from marketplace.portal.forms.admin import CeilingsForm, search_text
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
            (ledger, dataset, budget_for(dataset) if dataset else summarise(ledger))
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


@page
def consent(request: Request, pk: UUID) -> Response:
    asked = get_object_or_404(visible_cap_requests(request.user), pk=pk)
    if request.method == "POST":
        caps.consent(request.user, asked)
        return done(request, "The cap is raised, and your consent is in the ledger.", "portal:budgets")
    caps.require_undecided(request.user, asked)
    context = {"ledger": asked.ledger, "asked": asked, "change": foresee(asked.ledger, asked.epsilon_cap)}
    return render(request, "portal/cap_change.html", context)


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
