"""Whether each thing that a node needs is up."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache

from marketplace.accounts.models import User
from marketplace.core import storage
from marketplace.jobs import broker, presence

FRESH_FOR_SECONDS = 2

log = logging.getLogger(__name__)


def checks() -> dict[str, bool]:
    """Anyone may ask, so a process probes at most once in `FRESH_FOR_SECONDS`."""
    return _probed_in(time.monotonic() // FRESH_FOR_SECONDS)


@lru_cache(maxsize=1)
def _probed_in(period: float) -> dict[str, bool]:
    return {
        "database": _answers(User.objects.exists),
        "storage": storage.is_writable(),
        "broker": _answers(broker.ping),
        "workers": _answers(_find_workers),
    }


def _answers(probe: Callable[[], object]) -> bool:
    try:
        probe()
    except Exception as error:
        log.warning("The health check's %s failed (%s).", probe.__name__, type(error).__name__)
        return False
    return True


def _find_workers() -> None:
    if not all(presence.alive_by_pool().values()):
        raise LookupError
