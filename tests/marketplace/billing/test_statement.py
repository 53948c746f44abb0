"""Each line of a statement says what it did to the balances above it."""

import re
from decimal import Decimal

from marketplace.billing import payouts, top_ups
from marketplace.billing import services as billing
from marketplace.orders import services as orders
from tests.marketplace.ledger.test_caps import QUICK
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


def column(user, label):
    """Oldest first."""
    cells = re.findall(f'data-label="{label}">(.*?)<', signed_in(user).get(url("wallet")).text)
    return [cell.replace("\N{MINUS SIGN}", "-") for cell in reversed(cells)]


def test_the_signed_lines_add_up_to_the_balances(admin, provider, buyer):
    dataset = factories.dataset(provider)
    top_ups.reverse(admin, billing.top_up(admin, buyer.organisation, 2000), "A mistake")
    factories.release(buyer, dataset, **QUICK)
    orders.cancel(buyer, factories.order(buyer, dataset, 0.5, **QUICK))
    factories.order(buyer, dataset, 0.2, **QUICK)
    payouts.pay_out(admin, provider.organisation, 30, "A")
    lines = column(buyer, "Available credits")
    assert lines == ["+10,000.00", "+2,000.00", "-2,000.00", "-110.00", "-60.00", "+60.00", "-30.00"]
    assert sum(Decimal(line.replace(",", "")) for line in lines) == billing.wallet_of(buyer.organisation).available
    assert column(buyer, "Unpaid earnings") == []
    assert column(provider, "Available credits") == ["No change"] * 2
    assert column(provider, "Unpaid earnings") == ["+110.00", "-30.00"]


def test_buying_from_oneself_moves_credits_to_earnings(admin):
    both = factories.member(provider=True, buyer=True)
    billing.top_up(admin, both.organisation, 500)
    factories.release(both, factories.dataset(both), **QUICK)
    assert column(both, "Available credits") == ["+500.00", "-110.00"]
    assert column(both, "Unpaid earnings") == ["No change", "+110.00"]
