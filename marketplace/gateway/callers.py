"""Whose a token is. Those in use are held in memory and read again in the background, so a query reads no table."""

import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, field
from uuid import UUID

from marketplace.accounts.models import Token
from marketplace.accounts.services import digest_of, live_tokens
from marketplace.core.errors import Forbidden
from marketplace.core.outages import outage_behind
from marketplace.gateway.threads import brief_connection

REFRESH_SECONDS = 1  # with the read itself, a revocation then takes under 2
TRUST_SECONDS = 10  # without the database: longer rides out a slower restart, and may honour a revoked token longer
IDLE_SECONDS = 600  # longer spares a seldom used token its look-up, and makes each refresh read more
PAUSE_SECONDS = 0.05  # between look-ups: longer leaves a flood of bad tokens less work to cause, and delays a new one


@dataclass(frozen=True)
class Caller:
    provider: UUID | None
    only: UUID | None
    """The data set of a gateway's token."""

    @classmethod
    def of(cls, token: Token) -> "Caller":
        provider = token.user.membership.organisation_id if token.user.is_provider else None
        return cls(provider, token.gateway.dataset_id if token.gateway else None)

    def provider_at(self, dataset: UUID) -> UUID:
        """The organisation for which it may ask there."""
        if self.provider is None and self.only:
            raise Forbidden("This token's maker is no longer a provider. Make a new one on the gateway's page.")
        if self.provider is None:
            raise Forbidden("Only the data set's provider can call its gateway.")
        if self.only not in (None, dataset):
            raise Forbidden("This token is for another gateway. Make one on this gateway's page.")
        return self.provider


@dataclass
class _Known:
    caller: Caller
    read_at: float
    used_at: float


@dataclass
class _Batch:
    digests: set[str] = field(default_factory=set)
    found: Future[dict[str, Caller]] = field(default_factory=Future)


class Callers:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._known: dict[str, _Known] = {}
        self._next: _Batch | None = None
        self._joining, self._reading = threading.Lock(), threading.Lock()
        self._paused_until = clock()

    def holder_of(self, secret: str) -> Caller | None:
        digest, now = digest_of(secret), self._clock()
        if (known := self._known.get(digest)) and now - known.read_at < TRUST_SECONDS:
            known.used_at = now
            return known.caller
        return self._look_up(digest)

    def refresh(self) -> None:
        with self._reading:
            oldest = self._clock() - IDLE_SECONDS
            self._known = {digest: known for digest, known in self._known.items() if known.used_at > oldest}
            try:
                self._read(list(self._known))
            except Exception as error:
                if not outage_behind(error):  # the database is up, so tokens may be being revoked
                    self._known = {}
                raise

    def _look_up(self, digest: str) -> Caller | None:
        """All who come during a pause share the next read, which the first of them makes."""
        with self._joining:
            is_first = self._next is None
            batch = self._next = self._next or _Batch()
            batch.digests.add(digest)
        if is_first:
            time.sleep(max(0, self._paused_until - self._clock()))
            with self._reading:
                with self._joining:
                    self._next, self._paused_until = None, self._clock() + PAUSE_SECONDS
                try:
                    with brief_connection():
                        found = self._read(batch.digests)
                except Exception as error:
                    batch.found.set_exception(error)
                else:
                    batch.found.set_result(found)
        return batch.found.result().get(digest)

    def _read(self, digests: Collection[str]) -> dict[str, Caller]:
        """One at a time, so that an older read never undoes a revocation."""
        now = self._clock()
        found = {token.digest: Caller.of(token) for token in live_tokens(digests)}
        for digest in digests:
            if digest in found:
                earlier = self._known.get(digest)
                self._known[digest] = _Known(found[digest], now, earlier.used_at if earlier else now)
            else:
                self._known.pop(digest, None)
        return found
