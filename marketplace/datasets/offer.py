"""The terms on which a data set is sold."""

from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation

from marketplace.billing.money import parse_credits, to_cents
from marketplace.core.errors import validate
from marketplace.datasets import describing
from marketplace.datasets.models import Dataset
from mechanisms.errors import InputError
from mechanisms.privacy.budget import parse_epsilon


def _text(given: object, name: str) -> str:
    return str(given).strip()


def _flag(given: object, name: str) -> bool:
    if not isinstance(given, bool):
        raise InputError(f"{name} must be true or false.", name)
    return given


def _cents(given: object, name: str) -> int:
    return to_cents(parse_credits(given, name))


def parse_share(given: object, name: str) -> Decimal:
    try:
        share = round(Decimal(str(given)), 6)
        if 0 < share <= 1:
            return share
    except InvalidOperation:
        pass
    raise InputError(f"{name} must be above 0 and at most 1.", name)


_TERMS: dict[str, tuple[str, Callable[[object, str], object]]] = {
    "title": ("title", _text),
    "description": ("description", _text),
    "licence": ("licence", _text),
    "approval": ("approval", _text),
    "max_order_epsilon": ("max_order_epsilon", parse_epsilon),
    "buyer_share": ("buyer_share", parse_share),
    "shared": ("shared", _flag),
    "public": ("public", _flag),
    "tags": ("tag_line", describing.parse_tags),
    "update_frequency": ("update_frequency", describing.parse_frequency),
    "first_day": ("first_day", describing.parse_day),
    "last_day": ("last_day", describing.parse_day),
    "base_price": ("base_price_cents", _cents),
    "price_per_epsilon": ("price_per_epsilon_cents", _cents),
}


def apply_offer(dataset: Dataset, offer: Mapping[str, object]) -> list[str]:
    """Check and set the terms that are not None, without saving. Returns the columns that were set."""
    columns = []
    for name, given in offer.items():
        if name not in _TERMS:
            raise InputError(f'"{name}" is not a term of an offer. Choose from {", ".join(_TERMS)}.', name)
        if given is not None:
            column, parse = _TERMS[name]
            setattr(dataset, column, parse(given, name))
            columns.append(column)
    validate(dataset)
    if days := {"first_day", "last_day"}.intersection(columns):
        describing.check_period(dataset, max(days))
    return columns


def terms_of(dataset: Dataset) -> dict[str, object]:
    """By the labels that the audit log gives them."""
    return {name.replace("_", " ").capitalize(): getattr(dataset, name) for name in _TERMS}
