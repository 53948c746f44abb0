"""What can go wrong. Each error is a `StoaError`, and its message is the market's own cause where there is one."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from stoa.display import plain

if TYPE_CHECKING:
    from stoa.datasets import Dataset
    from stoa.orders import Order
    from stoa.uploads import Upload


class StoaError(Exception):
    def __init__(self, detail: str) -> None:
        super().__init__(plain(detail))
        self.detail = detail


class Unreachable(StoaError):
    """No answer came, even after retries."""


class BadAnswer(StoaError):
    """The answer is not one that a market gives, or is not safe to follow."""


class ChecksumMismatch(BadAnswer):
    """A file is not what the release says that it is."""


class PriceTooHigh(StoaError):
    """The quote is above the caller's `max_price`, so nothing was ordered."""


class StillWaiting(StoaError, TimeoutError):
    """The `timeout` passed. The market goes on with `pending`."""

    def __init__(self, detail: str, pending: Any) -> None:
        super().__init__(detail)
        self.pending: Order | Dataset | Upload = pending


class NotDelivered(StoaError):
    """The `order` was rejected or cancelled, expired or failed. It cost no credits."""

    def __init__(self, detail: str, order: "Order") -> None:
        super().__init__(detail)
        self.order = order


class NotListed(StoaError):
    """A file could not be listed. `failed` is the data set or the version's upload, which can be tried again."""

    def __init__(self, detail: str, failed: "Dataset | Upload") -> None:
        super().__init__(detail)
        self.failed = failed


class Refused(StoaError):
    """The market answered with an error. `problem` is its whole answer."""

    def __init__(self, status: int, problem: Mapping[str, Any], retry_after: float | None = None) -> None:
        super().__init__(str(problem["detail"]))
        self.status, self.problem, self.retry_after = status, problem, retry_after
        self.was_resent = False


class InvalidInput(Refused):
    @property
    def field(self) -> str | None:
        return self.problem.get("field")


class NotAuthenticated(Refused):
    """The token is unknown or revoked."""


class InsufficientCredits(Refused):
    @property
    def price(self) -> Decimal:
        return Decimal(self.problem["price"])

    @property
    def available(self) -> Decimal:
        return Decimal(self.problem["available"])


class Forbidden(Refused):
    """The caller lacks the role or the release."""


class NotFound(Refused):
    """There is no such thing that the caller may know of."""


class Conflict(Refused):
    """The present state does not allow the call, as when the price has risen since the quote."""


class BudgetExceeded(Conflict):
    @property
    def limit(self) -> str:
        return str(self.problem["limit"])

    @property
    def largest_order_epsilon(self) -> float:
        return float(self.problem["largest_order_epsilon"])


class RateLimited(Refused):
    """There were too many calls. `retry_after` says for how many seconds to stop."""


class Unavailable(Refused):
    """The market, or something that it needs, is down."""


_BY_STATUS: dict[int, type[Refused]] = {
    **dict.fromkeys((400, 413, 415), InvalidInput),
    401: NotAuthenticated,
    402: InsufficientCredits,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    429: RateLimited,
    **dict.fromkeys((502, 503, 504), Unavailable),
}


def refusal(status: int, problem: Mapping[str, Any], retry_after: float | None) -> Refused:
    kind = BudgetExceeded if status == 409 and "limit" in problem else _BY_STATUS.get(status, Refused)
    return kind(status, problem, retry_after)
