"""A wallet's statement as its members read it. Each column of changes adds up to a balance."""

from decimal import Decimal
from typing import NamedTuple

from django.db.models import QuerySet

from marketplace.accounts.models import Organisation
from marketplace.billing.models import Account, Transfer
from marketplace.billing.money import from_cents
from marketplace.billing.services import statement


class Line(NamedTuple):
    transfer: Transfer
    available: Decimal
    earnings: Decimal
    """The change in what is earned and not yet paid out."""


def shown_transfers(organisation: Organisation) -> QuerySet[Transfer]:
    """A hold that was paid would read as a second payment, so the payment stands for both."""
    return statement(organisation).exclude(settlement__kind=Transfer.Kind.PAYMENT).select_related("settles__order")


def line_of(transfer: Transfer, organisation: Organisation) -> Line:
    origin = transfer.settles if transfer.kind == Transfer.Kind.PAYMENT and transfer.settles else transfer

    def change(account: Account) -> Decimal:
        enters = (transfer.target_id, transfer.target_account) == (organisation.pk, account)
        leaves = (origin.source_id, origin.source_account) == (organisation.pk, account)
        return from_cents(transfer.cents * (enters - leaves))

    return Line(transfer, change(Account.AVAILABLE), change(Account.EARNED))
