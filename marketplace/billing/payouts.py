"""Recording that a provider was paid its earnings. The money itself moves outside Stoa."""

from decimal import Decimal

from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_admin
from marketplace.billing.models import Account, Transfer, Wallet
from marketplace.billing.money import parse_credits, to_cents
from marketplace.billing.services import earnings, wallet_of
from marketplace.core.errors import Conflict
from mechanisms.errors import InputError

MAX_REFERENCE = 100


def unpaid(provider: Organisation) -> Decimal:
    return earnings(provider) - wallet_of(provider).paid_out


def earners(by: User) -> QuerySet[Organisation]:
    """This node's providers that have sold anything, with `earned`, `paid` and `unpaid` in cents, most unpaid first."""
    require_admin(by)
    providers = Organisation.objects.filter(peer=None).annotate(
        earned=_received(Transfer.Kind.PAYMENT), paid=_received(Transfer.Kind.PAYOUT), unpaid=F("earned") - F("paid")
    )
    return providers.filter(earned__gt=0).order_by("-unpaid", "name")


def history(by: User) -> QuerySet[Transfer]:
    require_admin(by)
    return Transfer.objects.filter(kind=Transfer.Kind.PAYOUT).select_related("source", "target", "by")


@transaction.atomic
def pay_out(by: User, provider: Organisation, amount: object, reference: str) -> Transfer:
    require_admin(by)
    if provider.peer_id:
        raise Conflict("This provider is paid by its own node. Settle with that node by its statement.")
    credits, reference = parse_credits(amount, "amount"), reference.strip()
    if not credits:
        raise InputError("amount must be above 0.", "amount")
    if not 0 < len(reference) <= MAX_REFERENCE or "\0" in reference:
        raise InputError(f"reference must name the payment in at most {MAX_REFERENCE} characters.", "reference")
    fits = reserve_earnings(provider, to_cents(credits))
    if history(by).filter(source=provider, memo=reference).exists():  # read under the lock of that update
        raise Conflict(f'The payout "{reference}" is already recorded. Give another payment its own reference.')
    if not fits:
        raise Conflict(f"{provider} has {unpaid(provider):,} credits of unpaid earnings. Record that much or less.")
    action_log.record(by, f"recorded a payout of {credits:,} credits", provider, reference)
    payout = Transfer.within(
        provider,
        Account.EARNED,
        Account.PAID_OUT,
        kind=Transfer.Kind.PAYOUT,
        cents=to_cents(credits),
        memo=reference,
        by=by,
    )
    payout.save()
    return payout


def reserve_earnings(provider: Organisation, cents: int) -> bool:
    """The guard of payouts: the check and the write are one statement. Earnings only grow, so an old sum is safe."""
    room = Wallet.objects.filter(pk=wallet_of(provider).pk, paid_out_cents__lte=to_cents(earnings(provider)) - cents)
    return bool(room.update(paid_out_cents=F("paid_out_cents") + cents))


def _received(kind: Transfer.Kind) -> Coalesce:
    transfers = Transfer.objects.filter(kind=kind, target=OuterRef("pk")).order_by().values("target")
    return Coalesce(Subquery(transfers.annotate(total=Sum("cents")).values("total")), 0)
