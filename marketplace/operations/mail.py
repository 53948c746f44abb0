"""Mail to those whom an admin's decision affects. Call these in the transaction of the decision."""

from django.db.models import QuerySet
from django.urls import reverse

from marketplace.accounts import outbox
from marketplace.accounts.mail import compose
from marketplace.accounts.models import Organisation, User
from marketplace.datasets.models import Dataset
from marketplace.ledger.models import CapRequest


def tell_of_cap(request: CapRequest) -> None:
    """Call it before the cap changes."""
    ledger, is_raised = request.ledger, request.status == CapRequest.Status.CONSENTED
    _post(
        _members(ledger.owner).filter(membership__is_provider=True),
        "Your cap is raised" if is_raised else "Your request to raise a cap was declined",
        "cap_decided",
        reverse("portal:ledger", args=[ledger.pk]),
        is_raised=is_raised,
        datasets=[dataset.title for dataset in ledger.listed_datasets],
        before=f"{ledger.epsilon_cap.normalize():f}",
        asked=f"{request.epsilon_cap.normalize():f}",
    )


def tell_of_freeze(dataset: Dataset, reason: str | None) -> None:
    """With no reason, the freeze is lifted: why is for admins alone."""
    _post(
        _members(dataset.provider).filter(membership__is_provider=True),
        "Your data set is frozen" if reason else "Your data set is no longer frozen",
        "frozen",
        reverse("portal:manage", args=[dataset.pk]),
        title=dataset.title,
        reason=reason,
    )


def tell_of_suspension(organisation: Organisation, reason: str | None) -> None:
    """With no reason, it is reinstated. Its buyers are stopped too, so every member hears."""
    subject = "Your organisation is suspended" if reason else "Your organisation is reinstated"
    path = reverse("portal:catalogue")
    _post(_members(organisation), subject, "suspended", path, name=organisation.name, reason=reason)


def _members(organisation: Organisation) -> QuerySet[User]:
    return User.objects.filter(membership__organisation=organisation, is_active=True)


def _post(users: QuerySet[User], subject: str, template: str, path: str, **context: object) -> None:
    for user in users:
        if address := user.verified_email:
            outbox.post(address, *compose(subject, template, path, **context))
