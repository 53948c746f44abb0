from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, Self

from stoa import display, uploads
from stoa.connection import given, to_json
from stoa.errors import NotListed
from stoa.quotes import Amount, Quote
from stoa.records import Field, Records, Resource
from stoa.releases import Release
from stoa.subscriptions import Subscription
from stoa.uploads import Upload


class Dataset(Resource):
    """A listing. Keywords that a method does not name are the product's options."""

    _collection = "datasets"
    status = Field[str]()
    title = Field[str]()
    description = Field[str]()
    provider = Field[str]()
    kind = Field[str | None]()
    version = Field[int | None]()
    schema = Field[dict[str, Any] | None]()
    people = Field[int | None]()
    """A noisy count."""
    licence = Field[str]()
    base_price = Field(Decimal)
    price_per_epsilon = Field(Decimal)

    @property
    def columns(self) -> list[str]:
        return [field["name"] for field in self._fields()]

    def quote(
        self,
        product: str,
        *,
        epsilon: Amount | None = None,
        precision: float | None = None,
        version: int | None = None,
        fresh: bool = False,
        joined_with: Sequence["Dataset"] = (),
        purpose: str | None = None,
        **options: Any,
    ) -> Quote:
        """Free. Give `epsilon`, or the greatest expected error that will do as `precision`."""
        source = {"datasets": [each.id for each in (self, *joined_with)]} if joined_with else {"dataset": self.id}
        wanted = {"product": product, "epsilon": epsilon, "precision": precision, "version": version}
        return Quote._ask(
            self._connection, {**source, **wanted, "fresh": fresh or None, "options": options or None}, purpose
        )

    def buy(
        self,
        product: str,
        *,
        epsilon: Amount | None = None,
        precision: float | None = None,
        purpose: str | None = None,
        max_price: Amount | None = None,
        idempotency_key: str | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Release:
        """Takes all that `quote` takes, orders at that price, which accepts the licence, and waits for the release."""
        quote = self.quote(product, epsilon=epsilon, precision=precision, purpose=purpose, **options)
        return quote.buy(max_price=max_price, idempotency_key=idempotency_key, timeout=timeout)

    def subscribe(
        self,
        product: str,
        *,
        epsilon: Amount,
        own_period: bool = False,
        include_current: bool = True,
        max_price: Amount | None = None,
        purpose: str | None = None,
        **options: Any,
    ) -> Subscription:
        """Orders each new version, under this listing's licence, and by default at no more than today's price."""
        wanted = {"dataset": self.id, "product": product, "epsilon": epsilon, "options": options or None}
        terms = {"own_period": own_period, "include_current": include_current, "max_price": max_price}
        body = given({**wanted, **terms, "licence": self.licence, "purpose": purpose})
        with self._connection.key_for("subscriptions/", body) as key:
            return Subscription(self._connection, self._connection.post("subscriptions/", body, key))

    def budget(self) -> dict[str, Any]:
        """What is left, with the `largest_order_epsilon` that you can order now."""
        return self._connection.get(self._path("budget"))

    def versions(self) -> list[dict[str, Any]]:
        return self._connection.pages(self._path("versions"))

    def releases(self) -> Records[Release]:
        """Those already made, which `Market.quote_release` offers at no budget."""
        return Release._each(self._connection, self._connection.pages(self._path("releases")))

    def joinable(self) -> "Records[Dataset]":
        """The listings that an order of this one can be `joined_with`."""
        return Dataset._each(self._connection, self._connection.pages(self._path("joinable")))

    def wait(self, timeout: float | None = None) -> Self:
        """For the provider: until its file is read. Raises `NotListed` if that fails."""
        self._wait_while(["ingesting"], f'The data set "{self.title}"', timeout)
        if self.status == "failed":
            raise NotListed(self.data["error"], self)
        return self

    def proposal(self, timeout: float | None = None) -> dict[str, Any]:
        """For the provider of a draft: what the market makes of its file, with a `schema` to check and `confirm`."""
        for _ in self._polls(task := f'The proposal for "{self.title}"', timeout):
            draft = self._connection.get(self._path("draft"))
            if draft["proposal"] or draft["status"] != "draft" or draft["error"]:
                break
        self._report(task, is_over=True)
        if not draft["proposal"]:
            raise NotListed(draft["error"] or "Only a file that was uploaded with no schema has a proposal.", self)
        return dict(draft["proposal"])

    def confirm(self, schema: uploads.Schema, *, timeout: float | None = None, **fields: Any) -> Self:
        """For the provider: lists a draft or a failed data set under this schema."""
        return self._act("confirm", ["ingesting", "listed"], schema=uploads.read_schema(schema), **fields).wait(timeout)

    def add_version(
        self, file: uploads.Source, *, mode: Literal["append", "replace"], timeout: float | None = None, **fields: Any
    ) -> Upload:
        """For the provider: sends a later file, with fields such as `period_end`, and waits until it is on sale."""
        sent = uploads.send(self._connection, self._path("versions"), {"file": file, "mode": mode, **fields})
        upload = Upload(self._connection, sent).wait(timeout)
        self.refresh()
        return upload

    def update(self, **offer: Any) -> Self:
        """For the provider: changes terms such as `description`, `approval` or `base_price`."""
        headers = {"Content-Type": "application/json"}
        self.data = self._connection.call("PATCH", self._path(), headers=headers, content=to_json(offer))
        return self

    def _fields(self) -> list[dict[str, Any]]:
        return self.schema["fields"] if self.schema else []

    def _heading(self) -> str:
        return self.title

    def _row(self) -> Mapping[str, object]:
        return {
            "Title": self.title,
            "Provider": self.provider,
            "Kind": self.kind,
            "People": None if self.people is None else f"about {self.people:,}",
            "Price": f"{self.base_price} + {self.price_per_epsilon} × ε credits",
            "Status": self.status,
        }

    def _facts(self) -> Mapping[str, object]:
        more = {
            "Tags": display.brief(self.data.get("tags", ())),
            "Period": " to ".join(filter(None, map(self.data.get, ("first_day", "last_day")))),
            "Updated": self.data.get("update_frequency"),
            "Version": self.version,
            "Columns": display.brief(self.columns),
            "Id": self.id,
        }
        return {"About": self.description, **self._row(), "Title": None, **more}

    def _details(self) -> list[Mapping[str, object]]:
        notes = {column["name"]: column for column in self.data.get("columns", ())}
        return [
            {
                "Column": field["name"],
                "Type": field.get("type", "string"),
                "Values": _domain(field.get("constraints", {})),
                "Unit": notes.get(field["name"], {}).get("unit"),
                "About": notes.get(field["name"], field).get("description"),
            }
            for field in self._fields()
        ]


def _domain(constraints: Mapping[str, Any]) -> str:
    if "enum" in constraints:
        return display.brief(constraints["enum"], 80)
    return " to ".join(str(constraints[end]) for end in ("minimum", "maximum") if end in constraints)
