"""A listed data set's later versions: from a file, through its review, to on or off sale."""

from uuid import UUID

from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from marketplace.datasets import services, versions
from marketplace.datasets.models import Upload
from marketplace.datasets.queries import visible_uploads
from marketplace.portal.forms.plain import OpeningForm, VersionChoiceForm, VersionForm
from marketplace.portal.forms.versions import VersionReviewForm, WideningForm
from marketplace.portal.pages import Request, Response, done, errors_on, own_dataset, page, posted
from mechanisms.errors import InputError
from mechanisms.ingest.tables.summing_up import HANDFUL


@page
def add(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = VersionForm(dataset, **posted(request))
    if form.is_valid():
        with errors_on(form), form.explaining_repeats():
            upload = services.add_version(request.user, dataset, review_first=True, **form.version)
            return redirect("portal:review-version", upload.pk)
    return render(request, "portal/version.html", {"dataset": dataset, "form": form})


@page
def review(request: Request, pk: UUID) -> Response:
    upload = _own_upload(request, pk)
    dataset = upload.dataset
    if upload.status == Upload.Status.PENDING and upload.mode != Upload.Mode.FIRST:
        return render(request, "portal/version_review.html", {"dataset": dataset, "upload": upload})
    if not (upload.is_held and dataset.latest):
        return redirect("portal:manage", dataset.pk)
    schema = upload.schema_after(dataset.latest)
    form = VersionReviewForm(upload, schema, **({} if "reread" in request.POST else posted(request)))
    opening = OpeningForm(request.user, upload, **(posted(request) if "reread" in request.POST else {}))
    if opening.is_valid():
        with errors_on(opening):
            versions.resume(request.user, upload, review_first=True, **opening.picks)
            return redirect("portal:review-version", pk)
    elif form.is_valid() and (remedies := form.remedies()):
        with errors_on(form):
            versions.resume(request.user, upload, **remedies)
            return redirect("portal:review-version", pk)
    context = {"dataset": dataset, "upload": upload, "schema": schema, "handful": HANDFUL}
    return render(request, "portal/version_review.html", context | {"form": form, "opening": opening})


@page
@require_POST
def discard(request: Request, pk: UUID) -> Response:
    versions.discard(request.user, upload := _own_upload(request, pk))
    return done(request, "The version is discarded, and its file deleted.", "portal:manage", upload.dataset_id)


@page
def widen(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = WideningForm(services.to_build_on(dataset).reading_schema, **posted(request))
    if (domains := form.domains()) is not None:
        with errors_on(form):
            versions.widen(request.user, dataset, domains)
            return redirect("portal:manage", pk)
    return render(request, "portal/widen.html", {"dataset": dataset, "form": form})


@page
@require_POST
def sale(request: Request, pk: UUID) -> Response:
    dataset, form = own_dataset(request, pk), VersionChoiceForm(request.POST)
    if not form.is_valid():
        raise InputError("Choose a version on the data set's page.")
    version = versions.set_on_sale(request.user, dataset, **form.cleaned_data)
    told = f"Version {version.number} is {'on' if version.on_sale else 'off'} sale."
    if not version.on_sale and (later := versions.still_selling(version)):
        numbers = " and ".join(map(str, later))
        told += f" Its rows are still sold in version {numbers}. Take that off sale too to stop them."
    return done(request, told, "portal:manage", pk)


def _own_upload(request: Request, pk: UUID) -> Upload:
    return get_object_or_404(visible_uploads(request.user), pk=pk)
