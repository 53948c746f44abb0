"""Recomputes every ledger and wallet from its entries, and checks each order, debt and release against them."""

from django.db import transaction

from marketplace.billing.models import Wallet
from marketplace.datasets import ground
from marketplace.datasets.models import Dataset, Version
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.services import lock_peer
from marketplace.ledger.models import Ledger
from marketplace.operations import restoring
from marketplace.operations.verification.books import ledger_problems, statement_problems, wallet_problems
from marketplace.operations.verification.stored import release_problems, stage_problems, version_problems
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order, Release
from marketplace.subscriptions import verification as subscriptions


def verify() -> list[str]:
    """One sentence for each problem. Safe to run while the market is open."""
    problems = list(restoring.problems())
    for ledger_id in list(Ledger.objects.values_list("pk", flat=True)):
        with transaction.atomic():
            ledger = Ledger.objects.select_for_update(no_key=True).get(pk=ledger_id)
            problems += [
                f"Ledger {ledger_id}: {problem}" for problem in (*ledger_problems(ledger), *stage_problems(ledger))
            ]
    for wallet_id in list(Wallet.objects.values_list("pk", flat=True)):
        with transaction.atomic():
            wallet = Wallet.objects.select_for_update(no_key=True).get(pk=wallet_id)
            problems += [f"Wallet of {wallet.organisation}: {problem}" for problem in wallet_problems(wallet)]
    for peer in list(Peer.objects.all()):
        with transaction.atomic():
            lock_peer(peer)
            problems += [f"Statement with {peer}: {problem}" for problem in statement_problems(peer)]
    # One query, so that all that belongs to an order is of one moment.
    related = ("budget_hold__settlement", "money_hold__settlement", "sent", "received", "line", "buyer")
    for order in Order.objects.select_related(*related, "dataset__provider"):
        problems += [f"Order {order.pk}: {problem}" for problem in kind_of(order).problems(order)]
    for release in Release.objects.select_related("charge", "dataset__ledger", "stage", "source").prefetch_related(
        "files"
    ):
        problems += [f"Release {release.pk}: {problem}" for problem in release_problems(release)]
    for version in Version.objects.only("dataset", "number", "partitions"):
        name = f"Version {version.number} of data set {version.dataset_id}"
        problems += [f"{name}: {problem}" for problem in version_problems(version)]
    for dataset in Dataset.objects.only(*ground.PARTS):
        problems += [f"Data set {dataset.pk}: {problem}" for problem in ground.problems(dataset)]
    return [*problems, *subscriptions.problems()]
