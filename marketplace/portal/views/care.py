"""Taking a listing off sale, holding budget back, and erasing."""

from uuid import UUID

from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from marketplace.care import availability, erasure, retiring
from marketplace.datasets.queries import own_datasets
from marketplace.datasets.services import require_raw_data
from marketplace.ledger import caps
from marketplace.ledger.queries import summarise
from marketplace.orders.offers import OWN
from marketplace.orders.queries import releases_sold
from marketplace.portal.forms.care import ErasePeopleForm, PeopleForm, ReserveForm, TitleForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, own_dataset, page, posted
from mechanisms.wording import counted

_BEGUN = "The erasure has begun. Its outcome will be further down this page."
_NOT_KEPT_OUT = (
    "None of these ids is kept out of this ledger, so no one was readmitted. Check how they are spelt. "
    "If you erased them from a data set on another ledger, readmit them there."
)


@page
@require_POST
def pause(request: Request, pk: UUID) -> Response:
    availability.pause(request.user, own_dataset(request, pk))
    return done(request, "The listing is paused.", "portal:manage", pk)


@page
@require_POST
def resume(request: Request, pk: UUID) -> Response:
    availability.resume(request.user, own_dataset(request, pk))
    return done(request, "The listing is on sale again.", "portal:manage", pk)


@page
def withdraw(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = TitleForm(dataset, **posted(request))
    if form.is_valid():
        with errors_on(form):
            availability.withdraw(request.user, dataset)
            return done(request, "The listing is withdrawn.", "portal:manage", pk)
    return render(request, "portal/withdraw.html", {"dataset": dataset, "form": form})


@page
def reserve(request: Request, pk: UUID) -> Response:
    ledger = own_dataset(request, pk).ledger
    form = ReserveForm(
        **posted(request), initial={"share": f"{round(summarise(ledger).share_held_by_hand * 100, 2):g}"}
    )
    if form.is_valid():
        with errors_on(form):
            caps.hold_back(request.user, ledger, form.cleaned_data["share"] / 100)
            return done(request, "The share held back is saved.", "portal:manage", pk)
    lead = (
        "One budget covers all versions, so today's buyers could use it up. No order can use what you hold back, "
        "on any data set of this ledger. Free it here once a later version is ready."
    )
    return form_page(request, form, "Hold budget back for later versions", "Save the share", lead)


@page
def retire(request: Request, pk: UUID) -> Response:
    release = get_object_or_404(releases_sold(request.user), pk=pk)
    if request.method == "POST":
        retiring.retire(request.user, release)
        return done(request, "The release and its measurements are retired.", "portal:manage", release.dataset_id)
    others = retiring.goes_with(release).exclude(OWN.repeats).exclude(pk=release.pk)
    return render(request, "portal/retire.html", {"release": release, "others": others})


@page
def erase_people(request: Request, pk: UUID) -> Response:
    dataset, form = own_dataset(request, pk), ErasePeopleForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            erasure.erase_people(request.user, dataset, **form.cleaned_data)
            return done(request, _BEGUN, "portal:manage", pk)
    context = {
        "dataset": dataset,
        "form": form,
        "person": require_raw_data(dataset).reading_schema.person,
        "others": own_datasets(request.user).filter(ledger=dataset.ledger).exclude(pk=pk),
    }
    return render(request, "portal/erase_people.html", context)


@page
def readmit(request: Request, pk: UUID) -> Response:
    dataset, form = own_dataset(request, pk), PeopleForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            if count := erasure.readmit(request.user, dataset, **form.cleaned_data):
                told = f"Readmitted {counted(count, 'person')}. Later files may hold them again."
                for upload in dataset.uploads.values_list("pk", flat=True):
                    if str(upload) == request.GET.get("review"):
                        return done(request, told, "portal:review-version", upload)
                return done(request, told, "portal:manage", pk)
            form.add_error(None, _NOT_KEPT_OUT)
    lead = (
        "Erased people are left out of every later file on this ledger. Name those who have consented again, "
        "and ids that you erased by mistake. Their erased rows do not come back until you upload them."
    )
    return form_page(request, form, f"Readmit people to {dataset.title}", "Readmit these people", lead)


@page
def erase_everything(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = TitleForm(dataset, **posted(request))
    if form.is_valid():
        with errors_on(form):
            erasure.erase_everything(request.user, dataset)
            return done(request, _BEGUN, "portal:manage", pk)
    return render(request, "portal/withdraw.html", {"dataset": dataset, "form": form, "erases": True})
