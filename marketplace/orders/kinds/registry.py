"""Finding the kind of a request, a quote or an order."""

from typing import TypeVar

from marketplace.orders.kinds.base import Kind, Side
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest, Quote

_Class = TypeVar("_Class", bound=type[Kind])

KINDS: dict[str, type[Kind]] = {}
_SIDES: list[type[Side]] = []
_COMBINED: dict[tuple[type[Kind], ...], Kind] = {}


def register(kind: _Class) -> _Class:
    if issubclass(kind, Side):
        _SIDES.append(kind)
    else:
        KINDS[kind.name] = kind
    return kind


def kind_asked_for(request: OrderRequest) -> Kind:
    """Of several fields that each choose a kind, the last counts."""
    by_field = {kind.chosen_by: kind for kind in KINDS.values()}
    chosen = [by_field[name] for name in request.goods if name in by_field]
    return (chosen[-1] if chosen else KINDS[Order.Kind.NEW])()


def kind_of(order: Order | Quote) -> Kind:
    kind = KINDS[order.kind]
    classes = (*(side for side in _SIDES if side.applies(kind, order)), kind)
    if classes not in _COMBINED:
        _COMBINED[classes] = type("".join(each.__name__ for each in reversed(classes)), classes, {})()
    return _COMBINED[classes]
