"""Chores that call peers. Each runs for each peer on a thread of its own, so a dead peer delays nothing else."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from uuid import UUID

from django.db import DatabaseError, connection

from marketplace.federation.models import Peer
from marketplace.federation.refusals import PeerUnreachable

TICK_SECONDS = 1

Chore = Callable[[Peer], None]
"""Called at each tick for each peer, revoked ones too, and perhaps by several workers at once."""

log = logging.getLogger(__name__)


def run_forever(chores: Sequence[Chore]) -> None:
    threads: dict[tuple[UUID, Chore], threading.Thread] = {}
    while True:
        for chore in chores:
            for peer in _peers():
                earlier = threads.get((peer.pk, chore))
                if earlier is None or not earlier.is_alive():
                    threads[peer.pk, chore] = thread = threading.Thread(target=_run, args=(chore, peer), daemon=True)
                    thread.start()
        time.sleep(TICK_SECONDS)


def _peers() -> list[Peer]:
    try:
        return list(Peer.objects.all())
    except DatabaseError:
        log.exception("The schedule could not list the peers.")
        connection.close()
        return []


def _run(chore: Chore, peer: Peer) -> None:
    try:
        chore(peer)
    except PeerUnreachable as error:
        log.info("%s: %s", chore.__name__, error)
    except Exception:
        log.exception("The schedule could not %s for %s.", chore.__name__, peer)
    finally:
        connection.close()
