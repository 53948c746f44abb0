"""A provider's words and charts for a listing."""

from uuid import UUID

from django.shortcuts import render

from marketplace.datasets import services
from marketplace.orders import exhibits
from marketplace.portal.forms.describing import ChartsForm, ColumnNotesForm, DescriptionForm
from marketplace.portal.pages import Request, Response, done, errors_on, own_dataset, page, posted


@page
def describe(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form, notes = DescriptionForm(dataset, **posted(request)), ColumnNotesForm(dataset, **posted(request))
    if form.is_valid() and notes.is_valid():
        with errors_on(form):
            services.update_offer(request.user, dataset, notes.changes, **form.cleaned_data)
            return done(request, "The description is saved.", "portal:manage", pk)
    return render(request, "portal/describe.html", {"dataset": dataset, "form": form, "notes": notes})


@page
def charts(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    dataset.require_schema()
    form = ChartsForm(dataset, **posted(request))
    if form.is_valid():
        with errors_on(form):
            exhibits.choose(request.user, dataset, **form.cleaned_data)
            return done(request, "The charts are saved.", "portal:charts", pk)
    return render(request, "portal/charts.html", {"dataset": dataset, "form": form})
