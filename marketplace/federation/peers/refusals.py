"""A refusal on its way from one node to another."""

from decimal import Decimal
from typing import Self

from pydantic import Field

from marketplace.core.errors import BudgetExceeded, Conflict, Forbidden, Limit, NotFound, RateLimited, Refusal
from marketplace.federation.peers.messages import Message
from mechanisms.errors import InputError

_MAX_DETAIL = 1_000


class PeerUnreachable(Refusal):
    """The peer may or may not have acted on the message."""

    status = 503


class PeerRefusesUs(PeerUnreachable):
    """One of the two nodes does not count the other as a peer."""


class NotAPeer(Refusal):
    status = 401


class TooLarge(Refusal):
    status = 413


class Problem(Message):
    detail: str = Field(max_length=_MAX_DETAIL)
    field: str | None = Field(None, max_length=_MAX_DETAIL)
    limit: Limit | None = None
    largest_epsilon: Decimal = Field(Decimal(0), ge=0, lt=10_000)
    retry_after: int = Field(0, ge=0, le=86_400)
    not_a_peer: bool = False

    @classmethod
    def of(cls, error: Refusal | InputError) -> Self:
        detail = tidy(str(error))
        match error:
            case InputError():
                return cls(detail=detail, field=error.field and tidy(error.field))
            case BudgetExceeded():
                return cls(detail=detail, limit=error.limit, largest_epsilon=error.largest_epsilon)
            case RateLimited():
                return cls(detail=detail, retry_after=error.retry_after)
        return cls(detail=detail, not_a_peer=isinstance(error, NotAPeer))

    def error(self, status: int, peer_name: str) -> Refusal | InputError:
        """The refusal that the peer raised. A 401 settles nothing: it may answer a copy of a message that arrived."""
        match status:
            case 400 | 413:
                return InputError(self.detail, self.field)
            case 401 if self.not_a_peer:
                return PeerRefusesUs(f"{peer_name} refuses this node. {self.detail}")
            case 403:
                return Forbidden(self.detail)
            case 404:
                return NotFound(self.detail)
            case 409 if self.limit:
                return BudgetExceeded(self.detail, self.limit, self.largest_epsilon)
            case 409:
                return Conflict(self.detail)
            case 429:
                return RateLimited(self.detail, self.retry_after)
        return PeerUnreachable(f"{peer_name} answered with status {status}. {self.detail}")


def tidy(text: str) -> str:
    """A cause may quote what the peer sent."""
    return text[:_MAX_DETAIL].replace("\0", "")
