from decimal import Decimal
from typing import Any, Literal, Self

from stoa import uploads
from stoa.connection import Connection
from stoa.datasets import Dataset
from stoa.orders import Order
from stoa.progress import Listener, StatusLine
from stoa.quotes import Amount, Quote
from stoa.records import Records
from stoa.releases import Release
from stoa.subscriptions import Subscription


class Market:
    """A Stoa market, as the owner of `token` sees it.

    `progress` is shown on standard error, or not at all, or is passed to your function.
    A call that breaks is sent again up to `retries` times.
    """

    def __init__(self, url: str, token: str, *, progress: bool | Listener = True, retries: int = 8) -> None:
        report = progress if callable(progress) else StatusLine() if progress else lambda _: None
        self._connection = Connection(url, token, report, retries)

    def __repr__(self) -> str:
        return f"Market({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def datasets(
        self,
        q: str | None = None,
        *,
        kind: Literal["table", "mobility"] | None = None,
        product: str | None = None,
        **filters: object,
    ) -> Records[Dataset]:
        """The catalogue, newest first. Other filters are `tag`, `node`, `max_price` and `has_budget`."""
        rows = self._connection.pages("datasets/", q=q, kind=kind, product=product, **filters)
        return Dataset._each(self._connection, rows)

    def dataset(self, id: str) -> Dataset:
        return Dataset._fetch(self._connection, id)

    def products(self) -> dict[str, dict[str, Any]]:
        """By name, each with its `summary`, the kinds of data that it `takes`, and its `options` as a JSON Schema."""
        return {product["name"]: product for product in self._connection.pages("products/")}

    def orders(self, *, status: str | None = None, dataset: Dataset | str | None = None) -> Records[Order]:
        """Your organisation's purchases and sales, newest first."""
        return Order._each(self._connection, self._connection.pages("orders/", status=status, dataset=_id(dataset)))

    def order(self, id: str) -> Order:
        return Order._fetch(self._connection, id)

    def releases(self) -> Records[Release]:
        """Those that your organisation has bought or derived."""
        return Release._each(self._connection, self._connection.pages("releases/"))

    def release(self, id: str) -> Release:
        return Release._fetch(self._connection, id)

    def quote_release(self, release: Release | str) -> Quote:
        """For a release that is already made, which costs no budget."""
        return Quote._ask(self._connection, {"release": _id(release)})

    def subscriptions(
        self, *, status: str | None = None, dataset: Dataset | str | None = None
    ) -> Records[Subscription]:
        rows = self._connection.pages("subscriptions/", status=status, dataset=_id(dataset))
        return Subscription._each(self._connection, rows)

    def subscription(self, id: str) -> Subscription:
        return Subscription._fetch(self._connection, id)

    def wallet(self) -> dict[str, Decimal]:
        """Your organisation's credits: `available`, `held` and `earned`."""
        wallet = self._connection.get("wallet/")
        return {name: Decimal(wallet[name]) for name in ("available", "held", "earned")}

    def upload(
        self,
        file: uploads.Source,
        *,
        title: str,
        schema: uploads.Schema | None = None,
        epsilon_cap: Amount | None = None,
        timeout: float | None = None,
        **fields: Any,
    ) -> Dataset:
        """For a provider: sends a file or a data frame, and waits until it is listed. With no schema, it is a draft."""
        named = {"file": file, "title": title, "schema": uploads.read_schema(schema), "epsilon_cap": epsilon_cap}
        return Dataset(self._connection, uploads.send(self._connection, "datasets/", named | fields)).wait(timeout)


def _id(record: Dataset | Release | str | None) -> str | None:
    return record.id if isinstance(record, Dataset | Release) else record
