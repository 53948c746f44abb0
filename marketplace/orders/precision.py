"""The least ε that gives the precision that a buyer needs. Like any quote, it rests on public facts alone."""

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from marketplace.accounts.models import User
from marketplace.orders import attachments, forecasts
from marketplace.orders.kinds.registry import kind_asked_for
from marketplace.orders.quotes import OrderRequest, Quote
from marketplace.orders.quoting import quote
from mechanisms.errors import InputError
from mechanisms.privacy.budget import MAX_EPSILON, MIN_EPSILON, parse_epsilon
from mechanisms.products.registry import find_product

_ANY_EPSILON = Decimal(1)
_OF_THREE_DIGITS = [
    Decimal(digits).scaleb(power - 2)
    for power in range(MIN_EPSILON.adjusted(), MAX_EPSILON.adjusted())
    for digits in range(100, 1000)
]


def quote_for_precision(by: User, request: OrderRequest, precision: object) -> Quote:
    """`precision` is the greatest `expected_error.value` that will do.

    The search asks no peer. It halves its range, so it makes at most 14 forecasts.
    """
    most_error, kind = _parse(precision), kind_asked_for(request)
    if "epsilon" not in kind.takes:
        raise InputError(f"A quote with {kind.chosen_by} takes no precision, since its ε is settled.", "precision")
    if request.epsilon is not None:
        raise InputError("Give either ε or a precision, and leave the other out.", "precision")
    trial = quote(by, replace(request, epsilon=_ANY_EPSILON))
    request = replace(request, options=trial.options)  # so that a file is read only once more
    least = quote(by, replace(request, epsilon=parse_epsilon(_least_epsilon(trial, most_error))))
    # Where the budget is gone, only an ε that is already measured fits.
    return least if least.fits else quote(by, replace(request, epsilon=least.largest_order_epsilon))


def _parse(given: object) -> float:
    with suppress(ValueError):
        if 0 < (number := float(str(given))) < math.inf:
            return number
    raise InputError("precision must be a number above 0, such as 0.05.", "precision")


def _least_epsilon(trial: Quote, most_error: float) -> Decimal:
    room, product = trial.room, find_product(trial.product)
    assert room
    if not room.has_any:
        raise InputError(room.explanation, "precision")
    options = attachments.parse(product, trial.options, trial.version.schema)

    def will_do(epsilon: Decimal) -> bool:
        try:
            product.check_order(*forecasts.public_facts(trial.versions, epsilon), options)
        except InputError:
            return False
        return forecasts.of_order(product, options, trial.versions, epsilon).value <= most_error

    best = forecasts.of_order(product, options, trial.versions, room.epsilon)
    if best.value > most_error:
        where = f' for "{trial.tightest}"' if trial.parts else ""
        raise InputError(
            f"No order that fits is that precise. The best {best.measure} within reach is {best.value:g}, at "
            f"ε = {room.epsilon.normalize():f}, which is {room.cause}{where}. {best.explanation}",
            "precision",
        )
    smaller = _OF_THREE_DIGITS[: bisect_left(_OF_THREE_DIGITS, room.epsilon)]
    return [*smaller, room.epsilon][bisect_left(smaller, True, key=will_do)]
