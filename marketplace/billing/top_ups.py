"""An admin's view of top-ups, and taking one back."""

from django.db import transaction
from django.db.models import F, QuerySet

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin
from marketplace.billing.models import MAX_MEMO, Account, Transfer, Wallet
from marketplace.billing.services import is_settled, lock_wallet
from marketplace.core.errors import Conflict
from mechanisms.errors import InputError


def history(by: User) -> QuerySet[Transfer]:
    """Each has its reversal, if any, as `settlement`."""
    require_admin(by)
    return Transfer.objects.filter(kind=Transfer.Kind.TOP_UP).select_related("source", "target", "by", "settlement")


def require_reversible(top_up: Transfer, wallet: Wallet) -> None:
    if is_settled(top_up):
        raise Conflict("This top-up is already reversed.")
    if wallet.available_cents < top_up.cents:
        held = f", and open orders hold another {wallet.held:,}" if wallet.held_cents else ""
        raise Conflict(
            f"This top-up was of {top_up.amount:,} credits, and {top_up.target} has only {wallet.available:,} "
            f"available{held}. To correct its amount, add the right one first, and then reverse it."
        )


@transaction.atomic
def reverse(by: User, top_up: Transfer, reason: str) -> Transfer:
    """All of it, by a new entry. The organisation reads the reason on its statement."""
    require_admin(by)
    if not reason.strip() or len(reason) > MAX_MEMO or "\0" in reason:
        raise InputError(f"reason must say why, in at most {MAX_MEMO} characters.", "reason")
    wallet = lock_wallet(top_up.target)
    require_reversible(top_up, wallet)
    facts = {"cents": top_up.cents, "memo": reason, "by": by, "settles": top_up}
    reversal = Transfer.within(top_up.target, Account.AVAILABLE, Account.ISSUED, kind=Transfer.Kind.REVERSAL, **facts)
    reversal.save()
    Wallet.objects.filter(pk=wallet.pk).update(available_cents=F("available_cents") - top_up.cents)
    action = f"reversed a top-up of {top_up.amount:,} credits from {top_up.created_at:%Y-%m-%d %H:%M}"
    action_log.record(by, action, top_up.target, reason)
    return reversal
