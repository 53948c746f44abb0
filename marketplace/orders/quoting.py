"""Checking and pricing a request, from public facts alone."""

from dataclasses import replace

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer
from marketplace.datasets.guards import require_unstopped, requires_purpose
from marketplace.orders import purposes
from marketplace.orders.kinds.registry import kind_asked_for, kind_of
from marketplace.orders.quotes import OrderRequest, Quote
from mechanisms.errors import InputError


def quote(by: User, request: OrderRequest) -> Quote:
    """Holds nothing. An ε that does not fit is still priced, beside the largest that does."""
    offered = terms(by, request)
    kind = kind_of(offered)
    return replace(offered, existing=kind.existing(offered), earlier=kind.earlier(offered), draw=kind.draw(offered))


def terms(by: User, request: OrderRequest) -> Quote:
    """All that an order needs of a quote, which leaves out the other ways to get the same."""
    offered = quote_here(require_buyer(by), request)
    return kind_of(offered).confirm(offered)


def quote_here(buyer: Organisation, request: OrderRequest) -> Quote:
    """From this node's records, which for a peer's listing are as old as the last harvest."""
    if request.options is not None and not isinstance(request.options, dict):
        raise InputError('options must be an object, such as {"rows": 1000}.', "options")
    kind = kind_asked_for(request)
    for name, given in request.goods.items():
        if name not in (kind.chosen_by, *kind.takes) and given != {}:
            raise InputError(f"An order with {kind.chosen_by} takes no {name}. Leave it out.", name)
    offered = kind.quote(buyer, request)
    for dataset in offered.datasets:
        require_unstopped(buyer, dataset)
    needs_purpose = any(map(requires_purpose, offered.datasets)) or any(part.needs_purpose for part in offered.parts)
    return replace(offered, purpose=purposes.parse(request.purpose) or offered.purpose, needs_purpose=needs_purpose)
