from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from typing import Any, Self

from stoa import display
from stoa.connection import Connection, Json, given
from stoa.errors import PriceTooHigh
from stoa.orders import Order
from stoa.records import Field, Record
from stoa.releases import Release

Amount = Decimal | float | str


class Quote(Record):
    """What an order would cost, and how close it would come. One quote places one order, however often it is bought."""

    product = Field[str]()
    options = Field[dict[str, Any]]()
    epsilon = Field[float]()
    price = Field(Decimal)
    licence = Field[str]()
    needs_approval = Field[bool]()
    fits = Field[bool]()
    expected_error = Field[dict[str, Any] | None]()

    def __init__(self, connection: Connection, data: Json, wanted: Json, purpose: str | None) -> None:
        super().__init__(connection, data)
        self._wanted, self._purpose = wanted, purpose
        self._key: str | None = None

    @classmethod
    def _ask(cls, connection: Connection, wanted: Json, purpose: str | None = None) -> Self:
        data = connection.post("quotes/", wanted := given(wanted))
        if wanted.pop("precision", None) is not None:
            wanted["epsilon"] = data["epsilon"]
        return cls(connection, data, wanted, purpose)

    def buy(
        self,
        *,
        purpose: str | None = None,
        max_price: Amount | None = None,
        idempotency_key: str | None = None,
        timeout: float | None = None,
    ) -> Release:
        """Orders at no more than this price, which accepts this licence, and waits for the release."""
        with self._placed(purpose, max_price, idempotency_key) as order:
            return order.wait(timeout)

    def order(
        self, *, purpose: str | None = None, max_price: Amount | None = None, idempotency_key: str | None = None
    ) -> Order:
        """As `buy`, without the wait."""
        with self._placed(purpose, max_price, idempotency_key) as order:
            return order

    @contextmanager
    def _placed(self, purpose: str | None, max_price: Amount | None, own_key: str | None) -> Iterator[Order]:
        if max_price is not None and self.price > _credits(max_price):
            raise PriceTooHigh(f"This costs {self.price} credits, and max_price is {max_price}. Nothing was ordered.")
        wanted = given(self._wanted | {"purpose": purpose or self._purpose})
        with self._connection.key_for("orders/", wanted) as key:
            self._key = own_key or self._key or key
            terms = {"max_price": self.price, "licence": self.licence}
            yield Order(self._connection, self._connection.post("orders/", wanted | terms, self._key))

    def _heading(self) -> str:
        return f"Quote for {self.product} at ε = {self.epsilon:g}"

    def _facts(self) -> Mapping[str, object]:
        error, largest = self.expected_error or {}, self.data["largest_order_epsilon"] or 0
        draw = self.data.get("free_draw") or {}
        earlier = [f"{order['id']} ({order['status']})" for order in self.data["earlier_orders"]]
        return {
            "Price": f"{self.price} credits",
            "Options": display.options(self.options),
            "Expected error": error.get("explanation"),
            "Warning": "It would be mostly noise. Choose a larger ε." if error.get("mostly_noise") else None,
            "Cannot be ordered": None if self.fits else f"The limit {self.data['limit']} allows ε = {largest:g} now.",
            "Approval": "The provider approves each order." if self.needs_approval else None,
            "Purpose": "The provider requires one, so give purpose=." if self.data.get("needs_purpose") else None,
            "Free instead": f"Derive it from your release {draw['from_release']}." if draw.get("owned") else None,
            "Your earlier orders": display.brief(earlier),
            "Licence": self.licence,
        }


def _credits(amount: Amount) -> Decimal:
    try:
        if (credits := Decimal(str(amount))) >= 0:
            return credits
    except InvalidOperation:
        pass
    raise ValueError(f"max_price must be a number of credits, such as 110, and not {amount!r}.")
