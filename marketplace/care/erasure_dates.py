"""Erasing all of a data set's raw data on a date, once its providers have had time to object.

The row is the whole state. Each step commits with its mail or its erasure, so a crash neither loses nor repeats one.
"""

import logging
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.mail import providers_of, tell_each
from marketplace.accounts.models import User
from marketplace.accounts.roles import provided_by, require_provider_of
from marketplace.care import erasure
from marketplace.datasets.models import Dataset, Erasure, ErasureDate
from marketplace.datasets.services import require_raw_data
from mechanisms.errors import InputError

WARNED_AHEAD = timedelta(days=14)
NOTICE = timedelta(days=7)
"""The least time from the warning to the erasure."""
_OUTAGE = timedelta(days=1)  # a longer silence is no part of the notice; a shorter one may be a laptop's night
_BETWEEN_LOOKS = timedelta(hours=1)  # also the wait before a failed erasure is tried again
_MOST_YEARS = 100

log = logging.getLogger(__name__)


def earliest_day() -> date:
    return (timezone.now() + NOTICE).date() + timedelta(days=1)


def date_of(user: User, dataset: Dataset) -> ErasureDate | None:
    require_provider_of(user, dataset.provider_id)
    return ErasureDate.objects.filter(dataset=dataset).first()


def warnings_for(user: User) -> QuerySet[ErasureDate]:
    """The erasures that are near."""
    return _near().filter(provided_by(user, "dataset__provider")).select_related("dataset").order_by("day")


@transaction.atomic
def set_day(by: User, dataset: Dataset, day: date | None) -> None:
    """None clears it. Another day gets a warning and a notice of its own."""
    require_provider_of(by, dataset.provider_id)
    dataset.lock()
    require_raw_data(dataset)
    earlier = date_of(by, dataset)
    if day == (before := earlier.day if earlier else None):
        return
    if earlier:
        earlier.delete()
    if day:
        _check(day)
        ErasureDate.objects.create(dataset=dataset, day=day, by=by)
        _look_at(dataset)
    changed = action_log.changes({"Date": before}, {"Date": day})
    action_log.record(by, "changed how long raw data is kept", dataset, changed)


def erase_due() -> None:
    """For the sweeper. A fault in one data set holds up no other."""
    unwatched = Q(watched_at=None) | Q(watched_at__lte=timezone.now() - _BETWEEN_LOOKS)
    for dataset in Dataset.objects.filter(pk__in=_near().filter(unwatched).values("dataset")):
        try:
            _look_at(dataset)
        except Exception:
            log.exception("The erasure date of data set %s could not be followed.", dataset.pk)


def _check(day: date) -> None:
    if day < (earliest := earliest_day()):
        raise InputError(
            f"The earliest date is {earliest}, so that the warning has its {NOTICE.days} days. "
            "To erase sooner, erase all raw data now.",
            "date",
        )
    if day.year > earliest.year + _MOST_YEARS:
        raise InputError(f"The date must be within {_MOST_YEARS} years. Check its year.", "date")


def _near() -> QuerySet[ErasureDate]:
    erased = Erasure.objects.filter(everything=True).exclude(status=Erasure.Status.FAILED).values("dataset")
    return ErasureDate.objects.filter(day__lte=(timezone.now() + WARNED_AHEAD).date()).exclude(dataset__in=erased)


@transaction.atomic
def _look_at(dataset: Dataset) -> None:
    """Under the lock that `set_day` takes, so a date that was just changed erases nothing."""
    dataset.lock()
    if not (planned := _near().filter(dataset=dataset).first()):
        return
    now = timezone.now()
    if not (planned.notice_ends_at and planned.watched_at):
        _warn(planned, now + NOTICE)
    elif now - planned.watched_at > _OUTAGE:
        # No one could change the date meanwhile, the mail may have lapsed, and a restored row may be out of date.
        _warn(planned, now + max(planned.notice_ends_at - planned.watched_at, _OUTAGE))
    elif now >= planned.due_at:
        planned.erasure = erasure.erase_on_its_date(dataset, planned.by)
    planned.watched_at = now
    planned.save()


def _warn(planned: ErasureDate, notice_ends_at: datetime) -> None:
    planned.notice_ends_at, dataset = notice_ends_at, planned.dataset
    subject = f"The raw data of {dataset.title} will be erased on {planned.due_at:%Y-%m-%d}"
    path = reverse("portal:erasure-date", args=[dataset.pk])
    tell_each(providers_of(dataset.provider), subject, "erasure_date", path, planned=planned)
