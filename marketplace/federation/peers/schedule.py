"""Chores that call peers. One that is due runs on a thread of its own, so a dead peer delays nothing else."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from django.db import connection

from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.refusals import PeerUnreachable

TICK_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    """For each peer, revoked ones too. Several workers may do it at once."""

    is_due: Callable[[Peer], bool]
    """Asked at each tick, on the schedule's own thread and connection, so it must not call the peer."""
    work: Callable[[Peer], None]

    def __call__(self, peer: Peer) -> None:
        if self.is_due(peer):
            self.work(peer)


Threads = dict[tuple[UUID, Chore], threading.Thread]


def when(is_due: Callable[[Peer], bool]) -> Callable[[Callable[[Peer], None]], Chore]:
    return partial(Chore, is_due)


def run_forever(chores: Sequence[Chore]) -> None:
    threads: Threads = {}
    while True:
        try:
            start_due(chores, threads)
        except Exception:
            log.exception("The schedule could not tell what is due.")
            connection.close()
        time.sleep(TICK_SECONDS)


def start_due(chores: Sequence[Chore], threads: Threads) -> None:
    for peer in Peer.objects.all():
        for chore in chores:
            earlier = threads.get((peer.pk, chore))
            if not (earlier and earlier.is_alive()) and chore.is_due(peer):
                own = copy(peer)  # a call to a peer refreshes its row
                threads[peer.pk, chore] = thread = threading.Thread(target=_run, args=(chore, own), daemon=True)
                thread.start()


def _run(chore: Chore, peer: Peer) -> None:
    try:
        chore.work(peer)
    except PeerUnreachable as error:
        log.info("%s: %s", chore.work.__name__, error)
    except Exception:
        log.exception("The schedule could not %s for %s.", chore.work.__name__, peer)
    finally:
        connection.close()
