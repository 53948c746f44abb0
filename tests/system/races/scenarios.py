"""Races in which five of sixteen orders of ε = 1 fit, and how to take away the guard of each.

Without a guard, every racer checks, waits until all have checked, and then writes. So the twins do not rely on luck.
"""

from functools import partial
from uuid import uuid4

from marketplace.billing import services as billing
from marketplace.billing.models import Wallet
from marketplace.datasets import repeats
from marketplace.datasets import services as datasets
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.services import stand_in
from marketplace.federation.remote.models import Received
from marketplace.ledger import spending
from marketplace.ledger.models import Ledger
from marketplace.orders import services as orders
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.quoting import quote_here
from tests.support import factories
from tests.system.races import sharing, sweepers, top_ups
from tests.system.races.driver import RACERS

# At δ=0, ε adds up: listing takes 1% of the cap, and leaves room for five orders and not for six.
ROOM_FOR_FIVE = {"epsilon_cap": 5.5, "delta": 0}
PRICE = 110
_fresh_order = partial(factories.order, fresh=True)


def _dataset(by=None, **given):
    return factories.dataset(by, factories.csv_file(rows=20), **{"approval": "manual", "buyer_share": 1} | given)


def _members_of_one_buyer(credits):
    organisation = factories.buyer(credits).organisation
    return [factories.member(organisation, buyer=True) for _ in range(RACERS)]


def one_budget():
    dataset = _dataset(**ROOM_FOR_FIVE)
    return [partial(_fresh_order, factories.buyer(), dataset) for _ in range(RACERS)]


def two_datasets_on_one_ledger():
    provider = factories.provider()
    first = _dataset(provider, **ROOM_FOR_FIVE)
    both = [first, _dataset(provider, ledger=first.ledger_id)]
    return [partial(_fresh_order, factories.buyer(), both[racer % 2]) for racer in range(RACERS)]


def one_wallet():
    """Each racer has a ledger of its own, so no ledger's lock can stand in for the wallet's guard."""
    return [partial(_fresh_order, member, _dataset()) for member in _members_of_one_buyer(5 * PRICE)]


def one_share():
    dataset = _dataset(epsilon_cap=10, delta=0, buyer_share=0.5)
    return [partial(_fresh_order, member, dataset) for member in _members_of_one_buyer(RACERS * PRICE)]


def one_peer():
    """Each racer is another buyer at one peer, so only the peer's share binds."""
    dataset = _dataset(epsilon_cap=10, delta=0)
    peer = Peer.objects.create(name="Peer", address="http://127.0.0.1:1", public_key="key")
    buyers = [stand_in(peer, uuid4(), f"Buyer {racer}") for racer in range(RACERS)]
    wanted = OrderRequest(dataset.pk, "synthetic-table", 1, fresh=True)

    def receive(buyer):
        """Without the peer's lock, which would stand in for the ledger's."""
        offered = quote_here(buyer, wanted)
        order = kind_of(offered).open(None, offered)
        Received.objects.create(peer=peer, remote_id=uuid4(), order=order)

    return [partial(receive, buyer) for buyer in buyers]


def one_file():
    """Not orders: each racer uploads the same file, for a budget of its own."""
    provider = factories.provider()
    return [partial(datasets.upload, provider, factories.csv_file(), title="One", epsilon_cap=1) for _ in range(RACERS)]


def _unguard_file(all_have_checked):
    remember = repeats.remember

    def once_all_have_checked(upload, digest):
        all_have_checked.wait()
        remember(upload, digest)

    repeats.lock_provider = lambda provider: None
    repeats.remember = once_all_have_checked


def _unguard_budget(all_have_checked):
    def read_then_save(ledger, units):
        ledger = Ledger.objects.get(pk=ledger.pk)
        fits = units <= ledger.free_units
        all_have_checked.wait()
        if fits:
            ledger.held_units += units
            ledger.save()
        return fits

    spending.lock = lambda ledger: None
    spending.reserve_budget = read_then_save


def _unguard_wallet(all_have_checked):
    def read_then_save(wallet, cents):
        wallet = Wallet.objects.get(pk=wallet.pk)
        fits = cents <= wallet.available_cents
        all_have_checked.wait()
        if fits:
            wallet.available_cents -= cents
            wallet.held_cents += cents
            wallet.save()
        return fits

    orders.lock_buyer = lambda buyer: None
    billing.reserve_credits = read_then_save


def _unguard_share(all_have_checked):
    reserve_budget, within_share = spending.reserve_budget, spending.within_share

    def check_before_the_lock(ledger, limits, buyer, units):
        fits = within_share(ledger, limits, buyer, units)
        all_have_checked.wait()
        return fits and reserve_budget(ledger, units)

    orders.lock_buyer = lambda buyer: None
    spending.lock = lambda ledger: None
    spending.reserve_budget = lambda ledger, units: True
    spending.within_share = check_before_the_lock


SCENARIOS = {
    "one_file": (one_file, _unguard_file),
    "one_budget": (one_budget, _unguard_budget),
    "two_datasets_on_one_ledger": (two_datasets_on_one_ledger, _unguard_budget),
    "one_wallet": (one_wallet, _unguard_wallet),
    "one_share": (one_share, _unguard_share),
    "one_peer": (one_peer, _unguard_share),
    "one_version": (sweepers.one_version, sweepers.unguard_placements),
    "one_question": (sharing.one_question, sharing.unguard_plan),
    "runs_and_endings": (sharing.runs_and_endings, None),
    "one_form": (top_ups.one_form, top_ups.unguard_claim),
    "one_key": (top_ups.one_key, top_ups.unguard_claim),
    "no_key": (top_ups.no_key, top_ups.unguard_twins),
    "reversals": (top_ups.reversals, top_ups.unguard_reversals),
}
