"""From a file to a listing: upload, columns, review. Nothing is charged before the last step."""

from uuid import UUID

from django.contrib import messages
from django.http import JsonResponse
from django.shortcuts import redirect, render

from marketplace.accounts.roles import require_provider
from marketplace.datasets import drafts, ground, services
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.outlook import outlook
from marketplace.datasets.queries import first_upload
from marketplace.jobs.models import Job
from marketplace.portal.forms.plain import OfferForm, OpeningForm
from marketplace.portal.forms.review import ReviewForm
from marketplace.portal.forms.schema import SchemaForm
from marketplace.portal.forms.upload import UploadForm
from marketplace.portal.pages import Request, Response, done, errors_on, own_dataset, page, post_only, posted
from marketplace.portal.templatetags.portal import percent
from marketplace.portal.wording import for_page
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import asks_for_a_pick
from mechanisms.ingest.profile import TOP_CATEGORIES, Profile
from mechanisms.ingest.tables.summing_up import HANDFUL
from mechanisms.listing.measuring import SHARE_FOR_A_DOMAIN, listing_share


@page
def upload(request: Request) -> Response:
    require_provider(request.user)
    form = UploadForm(request.user, request.GET.get("schema_from", ""), **posted(request))
    if form.is_valid():
        given = form.cleaned_data
        with errors_on(form), form.explaining_repeats():
            dataset = services.upload(
                request.user,
                given["file"],
                title=given["title"],
                description=given["description"],
                schema=drafts.read_uploaded_schema(given["schema"]) if given["schema"] else None,
                schema_from=given["schema_from"] or None,
                encoding=given["encoding"],
                **{name: given[name] for name in ("towers", "public_towers", "places", "outline")},
                review_first=True,
                fresh_budget=given["fresh_budget"],
                versions=given["versions"],
                **form.budget,
            )
            return redirect("portal:manage", dataset.pk)
    return render(request, "portal/upload.html", {"form": form})


@page
def columns(request: Request, pk: UUID) -> Response:
    dataset, first = _draft(request, pk)
    if dataset.status not in Dataset.EDITABLE:
        return redirect("portal:manage", pk)
    has_columns = first.proposal or first.schema_json
    if asks_for_a_pick(first.error) or (first.error and not has_columns):
        return _opening_page(request, first, OpeningForm(request.user, first))
    if not has_columns:
        return render(request, "portal/waiting.html", {"dataset": dataset, "step": 2})
    form = SchemaForm(first, **posted(request))
    with errors_on(form):
        if schema := form.schema():
            drafts.review(request.user, dataset, schema)
            return redirect("portal:review", pk)
    shares = [percent(listing_share(domains)) for domains in range(len(form.columns) + 1)]
    context = {"dataset": dataset, "form": form, "error": first.error, "shares": shares}
    context |= {"coordinates": form.coordinates, "each_share": SHARE_FOR_A_DOMAIN}
    return render(request, "portal/columns.html", context)


@page
def progress(request: Request, pk: UUID) -> Response:
    """What the waiting page asks for, until there is nothing to wait for."""
    first = _draft(request, pk)[1]
    return JsonResponse({"working": Job.objects.filter(subject=first.pk).exists(), "share": first.progress})


@page
def reread(request: Request, pk: UUID) -> Response:
    dataset, first = _draft(request, pk)
    if dataset.status not in Dataset.EDITABLE:
        return redirect("portal:manage", pk)
    form = OpeningForm(request.user, first, **posted(request))
    if form.is_valid():
        with errors_on(form):
            drafts.reread(request.user, dataset, **form.picks)
            return redirect("portal:manage", pk)
    return _opening_page(request, first, form)


@page
def review(request: Request, pk: UUID) -> Response:
    dataset, first = _draft(request, pk)
    if dataset.status != Dataset.Status.DRAFT:
        return redirect("portal:manage", pk)
    if first.error or not first.schema_json:
        return redirect("portal:columns", pk)
    if not first.profile:
        return render(request, "portal/waiting.html", {"dataset": dataset, "step": 3})
    schema, profile = first.schema, Profile.model_validate(first.profile)
    try:
        ahead = outlook(dataset, schema, profile)
    except InputError as error:
        messages.error(request, for_page(str(error)))
        return redirect("portal:columns", pk)
    form, offer = ReviewForm(first, ahead, **posted(request)), OfferForm(dataset, **posted(request))
    if form.is_stale:
        messages.error(request, "The columns or their cost changed after that page was shown. Review them again.")
        return redirect("portal:review", pk)
    if offer.is_valid():
        with errors_on(offer):
            services.update_offer(request.user, dataset, **offer.cleaned_data)
    if offer.is_valid():
        with errors_on(form):
            if _submit(request, dataset, form):
                return redirect("portal:manage", pk)
    context = {"dataset": dataset, "schema": schema, "profile": profile, "outlook": ahead}
    context |= {"handful": HANDFUL, "most_suggested": TOP_CATEGORIES, "misses": ground.warnings(dataset, schema)}
    if roles := schema.mobility:
        axes = roles.latitude, roles.longitude
        context["coordinates"] = {name: [point[at] for point in profile.points] for at, name in enumerate(axes)}
        context["axes"] = [schema[name] for name in axes]
    return render(request, "portal/review.html", context | {"form": form, "offer": offer})


@post_only
def discard(request: Request, pk: UUID) -> Response:
    drafts.discard(request.user, _draft(request, pk)[0])
    return done(request, "The draft and its file are deleted.", "portal:datasets")


def _submit(request: Request, dataset: Dataset, form: ReviewForm) -> bool:
    """A change of the cost leads to another review, and never straight to a charge."""
    if form.changes_the_cost:
        if changed := form.with_changes():
            drafts.review(request.user, dataset, changed)
        return changed is not None
    if "list" not in request.POST:
        form.add_error(None, "Nothing was changed. Tick the columns that you want to declare, or type another share.")
    elif confirmed := form.confirmed():
        drafts.confirm(request.user, dataset, confirmed)
    return not form.errors


def _opening_page(request: Request, first: Upload, form: OpeningForm) -> Response:
    return render(request, "portal/unread.html", {"dataset": first.dataset, "upload": first, "opening": form})


def _draft(request: Request, pk: UUID) -> tuple[Dataset, Upload]:
    dataset = own_dataset(request, pk)
    return dataset, first_upload(request.user, dataset)
