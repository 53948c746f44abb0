"""Credits have two decimals. They are stored as whole cents, since SQLite would keep a decimal as a float."""

from decimal import Decimal, InvalidOperation

from mechanisms.errors import InputError

CENT = Decimal("0.01")
MAX_CREDITS = Decimal(10**9)


def to_cents(amount: Decimal) -> int:
    return int(amount / CENT)


def from_cents(cents: int) -> Decimal:
    return cents * CENT


def parse_credits(given: object, field: str) -> Decimal:
    try:
        amount = Decimal(str(given).strip())
        if 0 <= amount <= MAX_CREDITS and amount == amount.quantize(CENT):
            return amount.quantize(CENT)
    except InvalidOperation:
        pass
    raise InputError(f"{field} must be between 0 and {MAX_CREDITS:,} credits, with at most two decimals.", field)
