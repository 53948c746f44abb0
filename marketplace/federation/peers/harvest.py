"""Reading each peer's listings on a schedule, so that no page or call ever waits for a peer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from marketplace.core.errors import Refusal
from marketplace.datasets.models import Dataset
from marketplace.federation.peers import client, schedule
from marketplace.federation.peers.copies import Copy
from marketplace.federation.peers.listings import Page, PageWanted
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.refusals import PeerRefusesUs, tidy
from marketplace.federation.peers.services import listings_of
from mechanisms.errors import InputError

MAX_PAGES = 100
_SECONDS_A_PAGE = 15


def _is_due(peer: Peer) -> bool:
    last, interval = peer.harvest_began_at, timedelta(seconds=settings.STOA_HARVEST_SECONDS)
    return not peer.revoked_at and (last is None or timezone.now() - last >= interval)


@schedule.when(_is_due)
def harvest_if_due(peer: Peer) -> None:
    """Of several workers, one takes each turn."""
    if Peer.objects.filter(pk=peer.pk, harvest_began_at=peer.harvest_began_at).update(harvest_began_at=timezone.now()):
        harvest(peer)


def harvest(peer: Peer) -> None:
    """A peer that cannot be reached keeps its listings, and they age."""
    run = _Harvest(peer, timezone.now())
    try:
        for page in _pages(peer):
            run.store(page)
    except PeerRefusesUs as error:
        run.seen.clear()
        run.end(str(error), withdraw=True)
    except (Refusal, InputError) as error:
        run.end(str(error), withdraw=False)
    else:
        faults = f"{len(run.faults)} of its listings cannot be shown. {run.faults[0]}" if run.faults else ""
        run.end(faults, withdraw=True, harvested_at=run.began_at)


def _pages(peer: Peer) -> Iterator[Page]:
    after = None
    for _ in range(MAX_PAGES):
        page = client.call(peer, "listings", PageWanted(after=after), Page, _SECONDS_A_PAGE)
        yield page
        if (after := page.next_after) is None:
            return
    raise InputError(f"{peer} has more than {MAX_PAGES} pages of listings, and the rest were not read.")


@dataclass
class _Harvest:
    peer: Peer
    began_at: datetime
    seen: set[UUID] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)

    def store(self, page: Page) -> None:
        for text in page.listings:
            try:
                copy = Copy.read(text, page.words)
                with transaction.atomic():
                    if self._lock():
                        copy.store(self.peer)
                self.seen.add(copy.listing.id)
            except InputError as error:
                self.faults.append(tidy(str(error)))

    @transaction.atomic
    def end(self, error: str, withdraw: bool, **more: datetime) -> None:
        if not self._lock():
            return
        self._row.update(error=tidy(error)[:500], **more)
        if withdraw:
            listed = listings_of(self.peer).filter(status=Dataset.Status.LISTED)
            listed.exclude(remote_id__in=self.seen).update(status=Dataset.Status.WITHDRAWN)

    def _lock(self) -> bool:
        """False once the peer is revoked, or a later harvest has ended."""
        return self._row.select_for_update(no_key=True).first() is not None

    @property
    def _row(self) -> QuerySet[Peer]:
        current = Q(harvested_at=None) | Q(harvested_at__lte=self.began_at)
        return Peer.objects.filter(current, pk=self.peer.pk, revoked_at=None)
