from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Self

from stoa import display
from stoa.orders import Order
from stoa.quotes import Amount
from stoa.records import Field, Records, Resource
from stoa.releases import Release


class Subscription(Resource):
    """A standing order, which is placed for each new version of a data set."""

    _collection = "subscriptions"
    status = Field[str]()
    message = Field[str]()
    buyer = Field[str]()
    dataset_id = Field[str](key="dataset")
    product = Field[str]()
    options = Field[dict[str, Any]]()
    epsilon = Field[float]()
    price = Field(Decimal)
    waiting_versions = Field[list[int]]()

    def orders(self) -> Records[Order]:
        """Those placed so far, newest first."""
        rows = self._connection.pages(self._path("orders"))
        return Order._each(self._connection, (row["order"] for row in rows if row["order"]))

    def releases(self) -> Records[Release]:
        """Those delivered so far, newest first."""
        return Records(order.wait() for order in self.orders() if order.status == "delivered")

    def resume(
        self,
        *,
        max_price: Amount | None = None,
        epsilon: Amount | None = None,
        licence: str | None = None,
        skip: Sequence[int] | None = None,
    ) -> Self:
        """For the buyer: orders the versions that wait, on any new terms."""
        return self._act("resume", ["active"], max_price=max_price, epsilon=epsilon, licence=licence, skip=skip)

    def end(self, reason: str = "") -> Self:
        """For either side. Orders already placed go on."""
        return self._act("end", ["ended"], reason=reason)

    def approve(self) -> Self:
        """For the provider."""
        return self._act("approve", ["active", "paused"])

    def reject(self, reason: str = "") -> Self:
        """For the provider."""
        return self._act("reject", ["rejected"], reason=reason)

    def _heading(self) -> str:
        return "Subscription"

    def _facts(self) -> Mapping[str, object]:
        return {
            "Product": f"{self.product} at ε = {self.epsilon:g}",
            "Options": display.options(self.options),
            "Status": f"{self.status.replace('_', ' ')}. {self.message}" if self.message else self.status,
            "Buyer": self.buyer,
            "Purpose": self.data.get("purpose"),
            "Price": f"{self.price} credits an order",
            "Id": self.id,
        }
