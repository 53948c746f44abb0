"""A peer's settlements, against its lines."""

from collections import Counter
from collections.abc import Iterator

from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.models import Line
from marketplace.federation.remote.statements import STRAY, unsettled_cents


def statement_problems(peer: Peer) -> Iterator[str]:
    for debtor in Line.Debtor:
        if (cents := unsettled_cents(peer, debtor)) < 0:
            yield f"{debtor.label.lower()} has settled {-cents} cents more than all its lines come to."
    for reference, count in Counter(peer.settlements.values_list("reference", flat=True)).items():
        if count > 1:
            yield f"the settlement {reference!r} is recorded {count} times."
    for line in peer.lines.filter(order__sent=None, order__received=None):
        yield f"it has a line for order {line.order_id}: {STRAY}"
