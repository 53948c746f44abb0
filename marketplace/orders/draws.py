"""Getting what an order asks for by drawing from a release already made, since a draw is free."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Version
from marketplace.orders.alike import orders_of, same_options
from marketplace.orders.models import Goods, Order
from marketplace.orders.queries import already_made
from mechanisms.products.registry import find_product


@dataclass(frozen=True)
class Draw:
    release: Goods
    options: dict[str, Any]
    is_owned: bool
    """If not, the release is bought first."""

    @property
    def price(self) -> Decimal:
        return Decimal("0.00") if self.is_owned else self.release.price


def draw_for(
    buyer: Organisation, versions: Sequence[Version], product: str, options: dict[str, Any], epsilon: Decimal
) -> Draw | None:
    """From the buyer's sharpest release that has no more noise, or else from the cheapest such one on sale.

    None if that release already has these options.
    """
    derivation = find_product(product).derivations.get(product)
    if derivation is None:
        return None
    sizes = {name: options.get(name) for name in derivation.options.model_fields}

    def drawable(releases: Iterable[Any]) -> list[Goods]:
        alike = (each for each in releases if same_options(product, each.options | sizes, options | sizes))
        return [each for each in alike if each.has_current_ground]

    def differs(release: Goods) -> bool:
        return not same_options(product, release.options, options)

    sharp_enough = {"product": product, "epsilon__gte": epsilon}
    delivered = orders_of(buyer.pk, [each.pk for each in versions]).filter(
        status=Order.Status.DELIVERED, **sharp_enough
    )
    if owned := drawable(order.release for order in delivered.select_related("release")):
        best = min(owned, key=lambda each: (differs(each), -each.epsilon))
    elif len(versions) == 1 and (
        on_sale := drawable(already_made(versions[0].dataset).filter(version=versions[0], **sharp_enough))
    ):
        best = min(on_sale, key=lambda each: (each.epsilon, differs(each)))
    else:
        return None
    chosen = {name: size for name, size in sizes.items() if size is not None}
    return Draw(best, chosen, is_owned=bool(owned)) if differs(best) else None
