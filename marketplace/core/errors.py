"""Refusals. Each message is fit to show to the user who was refused; bad input is `InputError` (HTTP 400)."""

from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from mechanisms.errors import InputError

if TYPE_CHECKING:
    from django.db.models import Model

Limit = Literal["epsilon_cap", "pace", "max_order_epsilon", "buyer_share", "peer_share", "category_searches"]


class Refusal(Exception):
    status: int
    """The HTTP status that stands for it."""


class InsufficientCredits(Refusal):
    status = 402

    def __init__(self, price: Decimal, available: Decimal) -> None:
        super().__init__(f"This costs {price} credits, and your wallet has {available}. Ask an admin to top it up.")
        self.price = price
        self.available = available


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The thing is not in a state that allows this."""

    status = 409


class BudgetExceeded(Conflict):
    def __init__(self, message: str, limit: Limit, largest_epsilon: Decimal) -> None:
        super().__init__(message)
        self.limit = limit
        self.largest_epsilon = largest_epsilon


class RateLimited(Refusal):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def validate(instance: "Model") -> None:
    """Raise the first of a model's validation findings as bad input."""
    try:
        instance.full_clean()
    except ValidationError as error:
        field, causes = next(iter(error.message_dict.items()))
        if field == NON_FIELD_ERRORS:
            raise InputError(causes[0]) from None
        raise InputError(f"{field}: {causes[0]}", field) from None
