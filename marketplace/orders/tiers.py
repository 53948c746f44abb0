"""A few offers for one question, to choose among by precision and price. They are quotes, so they hold nothing."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Decimal

from marketplace.accounts.models import User
from marketplace.datasets.models import Dataset
from marketplace.orders import alike
from marketplace.orders.kinds.registry import kind_asked_for
from marketplace.orders.quotes import OrderRequest, Quote
from marketplace.orders.quoting import quote, quote_here
from mechanisms.errors import InputError
from mechanisms.privacy.budget import MAX_EPSILON, MIN_EPSILON
from mechanisms.products.registry import find_product
from mechanisms.releases.contract import ExpectedError

USUAL_EPSILON = Decimal(1)
_NAMES = ((), ("Best available",), ("Cheaper", "Sharper"), ("Cheapest", "Balanced", "Sharpest"))
_MOST = len(_NAMES) - 1
_LEAST_STEP = Decimal("1.5")  # from one offer's ε to the next; less gives offers that are hard to tell apart
# Every buyer is led to the same few, so that their orders share measurements.
_ROUND = [Decimal(digit).scaleb(at) for at in range(MIN_EPSILON.adjusted(), MAX_EPSILON.adjusted()) for digit in (1, 3)]


@dataclass(frozen=True)
class Tier:
    epsilon: Decimal
    price: Decimal
    expected_error: ExpectedError
    in_brief: str
    is_measured: bool
    """Whether other orders have paid for all its answers."""
    name: str = ""


def usual_epsilon(dataset: Dataset) -> Decimal:
    """What a paced version can have, so that a subscription to it lasts."""
    return dataset.pace.order_epsilon if dataset.pace else USUAL_EPSILON


def tiers_for(by: User, request: OrderRequest) -> list[Tier]:
    kind = kind_asked_for(request)
    if "epsilon" not in kind.takes:
        raise InputError(f"An order with {kind.chosen_by} has no offers, since its ε is settled.", kind.chosen_by)
    if request.epsilon is not None:
        raise InputError("Each offer has an ε of its own. Leave it out, or ask for a quote.", "epsilon")
    return tiers_beside(quote(by, replace(request, epsilon=USUAL_EPSILON)), request)


def tiers_beside(quoted: Quote, request: OrderRequest) -> list[Tier]:
    """Those nearest to the usual ε that fit, the cheapest first. `quoted` says how large one may be.

    Each is sharper than the one before. One that is mostly noise is offered only if it is the best that fits.
    """
    if not quoted.room or not quoted.room.has_any:
        return []
    largest, request = quoted.room.epsilon, replace(request, options=quoted.options)
    useful, noisy = list[Tier](), list[Tier]()
    for epsilon in _candidates(quoted, largest):
        if (noisy and epsilon < noisy[-1].epsilon) or not (tier := _tier(quoted, request, epsilon, largest)):
            continue
        if tier.expected_error.mostly_noise:
            noisy.append(tier)
        elif all(_are_a_choice(tier, other) for other in useful):
            useful.append(tier)
        if len(useful) == _MOST:
            break
    chosen = sorted(useful or noisy[-1:], key=lambda tier: tier.epsilon)
    return [replace(tier, name=name) for tier, name in zip(chosen, _NAMES[len(chosen)], strict=True)]


def _candidates(quoted: Quote, largest: Decimal) -> Iterator[Decimal]:
    """The usual ε, then what is already made, and then the rest. The budget may allow only `largest` itself."""
    limit = largest.quantize(MIN_EPSILON, ROUND_FLOOR)
    usual = min(usual_epsilon(quoted.dataset), limit) or limit
    made = alike.releases_that_would_do(quoted.version, quoted.product, quoted.options, MIN_EPSILON)
    shared = [] if quoted.fresh or quoted.parts else [release.epsilon for release in made]
    rest = sorted([*_ROUND, limit], key=lambda epsilon: abs(math.log(epsilon / usual)))
    return (epsilon for epsilon in dict.fromkeys([usual, *shared, *rest, largest]) if epsilon <= largest)


def _tier(quoted: Quote, request: OrderRequest, epsilon: Decimal, largest: Decimal) -> Tier | None:
    with suppress(InputError):  # a product may refuse an ε that is too small for it
        each = quoted if epsilon == quoted.epsilon else quote_here(quoted.buyer, replace(request, epsilon=epsilon))
        if (each.fits or epsilon == largest) and (error := each.expected_error):
            is_measured = each.charge is not None and not each.charge.units
            return Tier(epsilon, each.price, error, find_product(each.product).in_brief(error), is_measured)
    return None


def _are_a_choice(one: Tier, other: Tier) -> bool:
    cheaper, dearer = sorted((one, other), key=lambda tier: tier.epsilon)
    is_sharper = dearer.expected_error.value < cheaper.expected_error.value and dearer.in_brief != cheaper.in_brief
    return is_sharper and dearer.epsilon >= cheaper.epsilon * _LEAST_STEP
