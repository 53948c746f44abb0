"""What a provider's data-protection officer sets and reads."""

from uuid import UUID

from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, render
from drf_spectacular.renderers import OpenApiYamlRenderer

from marketplace.care import admission, erasure_dates
from marketplace.datasets.services import require_raw_data
from marketplace.operations import exports, own_log
from marketplace.operations.assessment import assess
from marketplace.operations.deployment_record import record_of
from marketplace.orders import sold
from marketplace.orders.queries import sales
from marketplace.portal.forms.admin import search_text
from marketplace.portal.forms.sign_off import AdmissionForm, ErasureDateForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, own_dataset, page, paged, posted


@page
def who_may_buy(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = AdmissionForm(admission.admission_of(request.user, dataset), **posted(request))
    if form.is_valid():
        with errors_on(form):
            admission.change(request.user, dataset, form.cleaned_data["requires_purpose"], form.buyers)
            return done(request, "Your choice of buyers is saved.", "portal:manage", pk)
    lead = "Waiting orders of anyone else are rejected, and their subscriptions pause. They keep what they bought."
    return form_page(request, form, f"Who may buy from {dataset.title}", "Save", lead)


@page
def erasure_date(request: Request, pk: UUID) -> Response:
    require_raw_data(dataset := own_dataset(request, pk))
    planned = erasure_dates.date_of(request.user, dataset)
    form = ErasureDateForm(initial={"date": planned and planned.day}, **posted(request))
    if form.is_valid():
        with errors_on(form):
            erasure_dates.set_day(request.user, dataset, day := form.cleaned_data["date"])
            return done(request, f"The erasure date is {'saved' if day else 'cleared'}.", "portal:manage", pk)
    lead = (
        "On that day Stoa withdraws the listing and erases its raw data, for good. The ledger and the releases stay. "
        f"Your organisation's providers are warned {erasure_dates.WARNED_AHEAD.days} days before, by mail and here, "
        f"or at once for a nearer date. Nothing is erased until {erasure_dates.NOTICE.days} days after the warning."
    )
    return form_page(request, form, f"Erasure date of {dataset.title}", "Save the date", lead)


@page
def assessment(request: Request, pk: UUID) -> Response:
    return render(request, "portal/assessment.html", vars(assess(request.user, own_dataset(request, pk))))


@page
def deployment_record(request: Request, pk: UUID) -> Response:
    record = record_of(request.user, own_dataset(request, pk))
    headers = {"Content-Disposition": 'attachment; filename="deployment.yaml"'}
    return HttpResponse(OpenApiYamlRenderer().render(record), content_type="application/yaml", headers=headers)


@page
def audit_log(request: Request) -> Response:
    search = search_text(request.GET)
    context = {"rows": paged(request, own_log.events(request.user, search)), "search": search}
    return render(request, "portal/own_audit.html", context)


@page
def export_audit_log(request: Request) -> Response:
    return exports.own_audit_log(request.user)


@page
def sold_file(request: Request, pk: UUID, name: str) -> Response:
    file, content = sold.open_file(request.user, get_object_or_404(sales(request.user), pk=pk), name)
    return FileResponse(content, as_attachment=True, filename=file.name)
