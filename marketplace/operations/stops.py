"""Freezing a data set and suspending an organisation. Orders that have not begun are rejected; a running one ends."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.urls import reverse

from marketplace.accounts import action_log
from marketplace.accounts.mail import members_of, providers_of, tell_each
from marketplace.accounts.models import Organisation, Suspension, User
from marketplace.accounts.roles import require_admin
from marketplace.core.errors import Conflict
from marketplace.datasets.guards import STOPPED, stop_on
from marketplace.datasets.models import Dataset, Freeze
from marketplace.operations.budgets import ever_listed
from marketplace.orders.models import Order
from marketplace.orders.services import withdraw
from mechanisms.errors import InputError

MAX_REASON = 1000


def freezable(by: User) -> QuerySet[Dataset]:
    """A peer's listing too, which is then frozen for this node's buyers."""
    require_admin(by)
    return ever_listed()


def suspendable(by: User) -> QuerySet[Organisation]:
    """It then neither buys nor sells. A peer's buyer or provider too, in its dealings with this node."""
    require_admin(by)
    return Organisation.objects.all()


def freeze(by: User, dataset: Dataset, reason: str) -> None:
    with transaction.atomic():
        _record(by, "froze a data set", dataset, reason)
        if not Freeze.objects.get_or_create(dataset=dataset, defaults={"by": by, "reason": reason})[1]:
            raise Conflict("This data set is already frozen.")
        _tell_of_freeze(dataset, reason)
    reject_stopped()


@transaction.atomic
def unfreeze(by: User, dataset: Dataset, reason: str) -> None:
    _record(by, "unfroze a data set", dataset, reason)
    if not Freeze.objects.filter(dataset=dataset).delete()[0]:
        raise Conflict("This data set is not frozen.")
    _tell_of_freeze(dataset, None)


def suspend(by: User, organisation: Organisation, reason: str) -> None:
    with transaction.atomic():
        _record(by, "suspended an organisation", organisation, reason)
        if not Suspension.objects.get_or_create(buyer=organisation, defaults={"by": by, "reason": reason})[1]:
            raise Conflict("This organisation is already suspended.")
        _tell_of_suspension(organisation, reason)
    reject_stopped()


@transaction.atomic
def reinstate(by: User, organisation: Organisation, reason: str) -> None:
    _record(by, "reinstated an organisation", organisation, reason)
    if not Suspension.objects.filter(buyer=organisation).delete()[0]:
        raise Conflict("This organisation is not suspended.")
    _tell_of_suspension(organisation, None)


def reject_stopped() -> None:
    """The sweeper repeats it, for an order that was placed in the same instant as the stop."""
    stopped = Q(dataset__in=Dataset.objects.filter(STOPPED)) | Q(buyer__suspension__isnull=False)
    for order in Order.objects.filter(stopped, status__in=Order.NOT_BEGUN):
        if refusal := stop_on(order.buyer, order.dataset):
            with suppress(Conflict):  # it has begun or ended since
                withdraw(order.joint or order, Order.Status.REJECTED, str(refusal))


def _tell_of_freeze(dataset: Dataset, reason: str | None) -> None:
    """With no reason, the freeze is lifted: why is for admins alone."""
    subject = "Your data set is frozen" if reason else "Your data set is no longer frozen"
    path = reverse("portal:manage", args=[dataset.pk])
    tell_each(providers_of(dataset.provider), subject, "frozen", path, title=dataset.title, reason=reason)


def _tell_of_suspension(organisation: Organisation, reason: str | None) -> None:
    """With no reason, it is reinstated. Its buyers are stopped too, so every member hears."""
    subject = "Your organisation is suspended" if reason else "Your organisation is reinstated"
    path = reverse("portal:home")
    tell_each(members_of(organisation), subject, "suspended", path, name=organisation.name, reason=reason)


def _record(by: User, action: str, subject: Model, reason: str) -> None:
    require_admin(by)
    if not reason.strip() or len(reason) > MAX_REASON or "\0" in reason:
        raise InputError(f"reason must say why, in at most {MAX_REASON:,} characters.", "reason")
    action_log.record(by, action, subject, reason)
