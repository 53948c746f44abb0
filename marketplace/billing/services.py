"""Moving credits. An order holds its price, and the hold ends once: freed, refunded or paid."""

from datetime import timedelta
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_admin
from marketplace.billing.models import Account, Transfer, Wallet
from marketplace.billing.money import from_cents, parse_credits, to_cents
from marketplace.core.errors import Conflict, InsufficientCredits, validate
from marketplace.core.prepared import Change, prepared, prepared_update
from mechanisms.errors import InputError

RESEND_MINUTES = 10  # longer catches a later retry, and refuses more top-ups that were meant


class RepeatedTopUp(Conflict):
    def __init__(self, twin: Transfer) -> None:
        super().__init__(
            f"{twin.target} got the same top-up less than {RESEND_MINUTES} minutes ago ({twin.pk}), so nothing was "
            "added. If you mean a second one, send it with an Idempotency-Key or with another memo."
        )
        self.twin = twin


def wallet_of(organisation: Organisation) -> Wallet:
    return _wallet(organisation.pk).first() or Wallet.objects.get_or_create(organisation=organisation)[0]


@prepared
def _wallet(organisation: UUID) -> QuerySet[Wallet]:
    return Wallet.objects.filter(organisation=organisation)


def lock_wallet(organisation: Organisation) -> Wallet:
    """The guard of top-ups and their reversals."""
    return Wallet.objects.select_for_update(no_key=True).get(pk=wallet_of(organisation).pk)


def statement(organisation: Organisation) -> QuerySet[Transfer]:
    return Transfer.objects.filter(Q(source=organisation) | Q(target=organisation)).select_related("source", "target")


def receipts(buyer: Organisation) -> QuerySet[Transfer]:
    return statement(buyer).filter(kind=Transfer.Kind.PAYMENT, source=buyer)


def earnings(provider: Organisation) -> Decimal:
    sales = statement(provider).filter(kind=Transfer.Kind.PAYMENT, target=provider)
    return from_cents(sales.aggregate(cents=Sum("cents", default=0))["cents"])


@transaction.atomic
def top_up(
    by: User,
    organisation: Organisation,
    amount: object,
    memo: str = "",
    may_be_resent: bool = False,
    repeats: UUID | None = None,
) -> Transfer:
    """`may_be_resent` is for a request that has no key by which to tell a resend from a second top-up.

    It is then refused if it is like a recent one, unless it says that it `repeats` that one.
    """
    require_admin(by)
    if organisation.peer_id:
        raise Conflict("This organisation's wallet is at its own node. Ask that node's admin to top it up.")
    cents = to_cents(parse_credits(amount, "amount"))
    if not cents:
        raise InputError("amount must be above 0.", "amount")
    transfer = Transfer.within(
        organisation, Account.ISSUED, Account.AVAILABLE, kind=Transfer.Kind.TOP_UP, cents=cents, memo=memo, by=by
    )
    validate(transfer)
    wallet = lock_wallet(organisation)
    if may_be_resent:
        _refuse_twin(transfer, repeats)
    transfer.save()
    action_log.record(by, f"added {transfer.amount:,} credits", organisation, memo)
    Wallet.objects.filter(pk=wallet.pk).update(available_cents=F("available_cents") + cents)
    return transfer


def _refuse_twin(new: Transfer, repeats: UUID | None) -> None:
    """To answer with the first would lose a top-up that was meant, and nobody would know."""
    alike = Transfer.objects.filter(kind=new.kind, target=new.target, cents=new.cents, memo=new.memo, settlement=None)
    twin = alike.filter(created_at__gt=timezone.now() - timedelta(minutes=RESEND_MINUTES)).first()
    if twin and twin.pk != repeats:
        raise RepeatedTopUp(twin)


@transaction.atomic
def hold(buyer: Organisation, price: Decimal, memo: str) -> Transfer:
    cents, wallet = to_cents(price), wallet_of(buyer)
    if buyer.peer_id:
        Wallet.objects.filter(pk=wallet.pk).update(held_cents=F("held_cents") + cents)
    elif not reserve_credits(wallet, cents):
        raise InsufficientCredits(price, wallet_of(buyer).available)
    source = Account.ON_CREDIT if buyer.peer_id else Account.AVAILABLE
    held = Transfer.within(buyer, source, Account.HELD, kind=Transfer.Kind.HOLD, cents=cents, memo=memo)
    held.save()
    return held


def reserve_credits(wallet: Wallet, cents: int) -> bool:
    """The guard of a wallet: the check and the write are one statement."""
    return bool(_reserve(wallet.pk, cents))


@prepared_update
def _reserve(wallet: UUID, cents: int) -> Change:
    enough = Wallet.objects.filter(pk=wallet, available_cents__gte=cents)
    return enough, {"available_cents": F("available_cents") - cents, "held_cents": F("held_cents") + cents}


def is_settled(held: Transfer) -> bool:
    return _settlement(held.pk).exists()


@prepared
def _settlement(held: UUID) -> QuerySet[Transfer]:
    return Transfer.objects.filter(settles=held)


def free(held: Transfer) -> Transfer:
    return _settle(held, Transfer.Kind.FREE, held.source, Account(held.source_account))


def refund(held: Transfer) -> Transfer:
    return _settle(held, Transfer.Kind.REFUND, held.source, Account(held.source_account))


def pay(held: Transfer, provider: Organisation) -> Transfer:
    """The transfer is the buyer's receipt."""
    return _settle(held, Transfer.Kind.PAYMENT, provider, Account.EARNED)


@transaction.atomic
def _settle(held: Transfer, kind: Transfer.Kind, target: Organisation, account: Account) -> Transfer:
    _release(held.source_id, held.cents, held.cents if account == Account.AVAILABLE else 0)
    return Transfer.objects.create(
        kind=kind,
        source_id=held.source_id,
        source_account=Account.HELD,
        target=target,
        target_account=account,
        cents=held.cents,
        memo=held.memo,
        settles=held,
    )


@prepared_update
def _release(organisation: UUID, cents: int, returned: int) -> Change:
    balances = {"held_cents": F("held_cents") - cents, "available_cents": F("available_cents") + returned}
    return Wallet.objects.filter(organisation=organisation), balances


@transaction.atomic
def reimburse(payment: Transfer) -> None:
    """The provider keeps the payment, and the node's operator issues the buyer the same credits again."""
    Wallet.objects.filter(organisation=payment.source).update(available_cents=F("available_cents") + payment.cents)
    facts = {"kind": Transfer.Kind.REFUND, "cents": payment.cents, "memo": payment.memo, "settles": payment}
    Transfer.within(payment.source, Account.ISSUED, Account.AVAILABLE, **facts).save()
