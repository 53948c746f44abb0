"""Mail to those whom an admin's decision affects. Call these in the transaction of the decision."""

from django.urls import reverse

from marketplace.accounts.mail import members_of, providers_of, tell_each
from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset


def tell_of_freeze(dataset: Dataset, reason: str | None) -> None:
    """With no reason, the freeze is lifted: why is for admins alone."""
    tell_each(
        providers_of(dataset.provider),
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
    tell_each(members_of(organisation), subject, "suspended", path, name=organisation.name, reason=reason)
