from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Self

from stoa.errors import NotDelivered
from stoa.records import Field, Resource
from stoa.releases import Release

_OPEN = ("awaiting_approval", "queued", "running")


class Order(Resource):
    _collection = "orders"
    status = Field[str]()
    buyer = Field[str]()
    dataset_id = Field[str](key="dataset")
    product = Field[str]()
    options = Field[dict[str, Any]]()
    epsilon = Field[float]()
    price = Field(Decimal)
    reason = Field[str]()

    def wait(self, timeout: float | None = None) -> Release:
        """Its release, once it is approved and made. Raises `NotDelivered` if it ends otherwise."""
        self._wait_while(_OPEN, f"The order of {self.product}", timeout)
        if self.status != "delivered":
            raise NotDelivered(f'The order ended as "{self.status}". {self.reason or ""}'.strip(), self)
        return Release._fetch(self._connection, self.data["release"])

    def cancel(self) -> Self:
        """For the buyer, before it has begun."""
        return self._act("cancel", ["cancelled"])

    def approve(self) -> Self:
        """For the provider."""
        return self._act("approve", ["queued", "running", "delivered", "failed"])

    def reject(self, reason: str = "") -> Self:
        """For the provider. The buyer sees the reason."""
        return self._act("reject", ["rejected"], reason=reason)

    def _heading(self) -> str:
        return "Order"

    def _facts(self) -> Mapping[str, object]:
        return {
            "Product": f"{self.product} at ε = {self.epsilon:g}",
            "Status": self.status.replace("_", " "),
            "Reason": self.reason,
            "Buyer": self.buyer,
            "Purpose": self.data.get("purpose"),
            "Price": f"{self.price} credits",
            "Id": self.id,
        }
