"""A provider's data sets, and the ledgers behind them."""

from uuid import UUID

from django.shortcuts import redirect, render

from marketplace.accounts.roles import require_provider
from marketplace.datasets import drafts, erased, ground, services
from marketplace.datasets.models import Dataset, Erasure, Upload
from marketplace.datasets.queries import budget_for, first_upload, own_datasets, visible_uploads, with_stops
from marketplace.datasets.same_people import SamePeople
from marketplace.ledger.models import CapRequest
from marketplace.orders.earnings import earnings, earnings_by_dataset
from marketplace.orders.fidelity import is_comparable
from marketplace.orders.models import Order, Release
from marketplace.orders.offers import OWN
from marketplace.orders.queries import releases_sold, sales
from marketplace.portal.forms.ground import GroundForm
from marketplace.portal.forms.plain import BudgetChoiceForm, OfferForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, own_dataset, page, paged, posted
from marketplace.subscriptions.queries import awaiting


@page
def datasets(request: Request) -> Response:
    require_provider(request.user)
    rows = paged(request, with_stops(own_datasets(request.user)))
    earned = earnings_by_dataset(request.user, list(rows))
    context = {
        "rows": rows,
        "budgets": [(dataset, budget_for(dataset), earned[dataset.pk]) for dataset in rows],
        "waiting": sales(request.user).filter(status=Order.Status.AWAITING_APPROVAL).count(),
        "waiting_subscriptions": awaiting(request.user).count(),
    }
    return render(request, "portal/datasets.html", context)


@page
def manage(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    if dataset.status == Dataset.Status.INGESTING:
        return render(request, "portal/waiting.html", {"dataset": dataset})
    first = first_upload(request.user, dataset)
    if first.same_people_id:
        return redirect("portal:same-people", pk)
    if dataset.schema is None:
        return redirect("portal:review" if first.schema_json and not first.error else "portal:columns", pk)
    uploads = visible_uploads(request.user).filter(dataset=dataset)
    listed = {field.name for field in dataset.schema.fields}
    erasures = list(dataset.erasures.select_related("by"))
    sold = releases_sold(request.user).filter(dataset=dataset).exclude(OWN.repeats)
    releases = paged(request, sold)
    context = {
        "dataset": dataset,
        "earnings": earnings(sales(request.user).filter(dataset=dataset)),
        "rows": releases,
        "releases": [(release, is_comparable(release)) for release in releases],
        "retired": set(sold.filter(Release.IS_RETIRED).values_list("pk", flat=True)),
        "erasures": erasures,
        "lost_ground": [*ground.problems(dataset)],
        "is_erased": dataset.is_erased,
        "is_erasing": any(each.status == Erasure.Status.PENDING for each in erasures),
        "budget": budget_for(dataset),
        "uploads": uploads,
        "versions_on_sale": dataset.versions.filter(on_sale=True).count(),
        "keeps_people_out": erased.has_any(dataset.ledger_id),
        "is_ingesting": any(upload.status == Upload.Status.PENDING for upload in uploads),
        "left_out": [field.name for field in first.schema.fields if field.name not in listed],
        "waiting": sales(request.user).filter(dataset=dataset, status=Order.Status.AWAITING_APPROVAL),
        "waiting_subscriptions": awaiting(request.user).filter(dataset=dataset),
        "cap_request": dataset.ledger.cap_requests.exclude(status=CapRequest.Status.WITHDRAWN).first(),
    }
    return render(request, "portal/manage.html", context)


@page
def offer(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    title, form = f"Terms of {dataset.title}", OfferForm(dataset, **posted(request))
    if form.is_valid():
        with errors_on(form):
            services.update_offer(request.user, dataset, **form.cleaned_data)
            return done(request, "The terms are saved.", "portal:manage", pk)
    return form_page(request, form, title, "Save the terms", "Orders already placed keep their price and licence.")


@page
def change_ground(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = GroundForm(dataset, **posted(request))
    if form.is_valid():
        with errors_on(form):
            ground.change(request.user, dataset, **form.changes)
            return done(request, "What is public about the land is saved.", "portal:manage", pk)
    lead = "Changing these costs no budget. Later orders use them, and releases already made keep what they have."
    return form_page(request, form, f"Places and outline of {dataset.title}", "Save", lead)


@page
def same_people(request: Request, pk: UUID) -> Response:
    dataset, form = own_dataset(request, pk), BudgetChoiceForm(**posted(request))
    first = first_upload(request.user, dataset)
    if not first.same_people_id:
        return redirect("portal:manage", pk)
    if form.is_valid():
        is_fresh = form.cleaned_data["budget"] == "fresh"
        with errors_on(form):
            drafts.choose_budget(request.user, dataset, None if is_fresh else first.same_people_id, is_fresh)
            return redirect("portal:review", pk)
    context = {"dataset": dataset, "form": form, "cause": SamePeople.cause_in(first.error)}
    return render(request, "portal/same_people.html", context)
