"""An upload and an order by clients that retry, and what must be true of them afterwards."""

import hashlib
import json
import random
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from uuid import UUID, uuid4

import httpx

from tests.support.machine import CHECKOUT
from tests.system.crashes.steps import PLACED_TWICE, SECOND_CHARGE, SECOND_DRAW
from tests.system.e2e.market import wait_for

ROWS = 400
SCHEMA = {"fields": [{"name": name, "type": "number", "constraints": {"minimum": 0, "maximum": 1}} for name in "xy"]}


class Journey:
    """The other journeys, in `purchases`, change what is uploaded and how it comes to be ordered."""

    schema, rows, terms = SCHEMA, ROWS, {}
    wanted = {"product": "clusters", "epsilon": 1, "options": {"k": 2}}
    earlier_orders = 0
    plant = SECOND_DRAW
    """The fault of its twin."""

    def __init__(self, stack):
        self.stack, self.title = stack, str(uuid4())
        self.draw = random.Random(self.title)
        self.prepare()
        self.wallets = self._wallets()

    def prepare(self):
        """What happens before any fault."""

    def row(self, number):
        return f"{self.draw.random():.4f},{self.draw.random():.4f}"

    def run(self):
        self._list()
        self.order = self._buy(self.wanted)

    def check(self):
        is_delivered, earlier = self.order["status"] == "delivered", self.earlier_orders
        assert is_delivered or self.order["status"] == "failed"
        assert len(self._listed()) == 1, "listed twice"
        of_the_data = f"dataset_id = '{UUID(self.dataset['id']).hex}'"
        assert self._count(f"orders_order WHERE {of_the_data}") == earlier + 1, PLACED_TWICE
        assert self._count(f"orders_release WHERE {of_the_data}") == earlier + is_delivered, "not published once"
        assert len(self._charges("IS NULL")) == 1, SECOND_CHARGE
        assert is_delivered <= len(self._charges("IS NOT NULL")) - earlier <= 1, "the order was not charged once"
        assert self._count("ledger_ledger WHERE held_units > 0") == 0, "budget is still held"
        paid = Decimal(self.order["price"]) * is_delivered
        available, held, earned = self.wallets
        assert self._wallets() == (available - paid, held, earned + paid), "the money does not add up"
        if is_delivered:
            release = f"releases/{self.order['release']}/"
            for file in self._insist("buyer", "GET", release).json()["files"]:
                content = self._insist("buyer", "GET", f"{release}files/{file['name']}").content
                assert hashlib.sha256(content).hexdigest() == file["sha256"]

    def _list(self):
        form = {"title": self.title, "schema": json.dumps(self.schema), "epsilon_cap": 4, "approval": "automatic"}
        made = self._post("provider", "datasets/", "upload", data=form | self.terms, files=self._file())
        self.dataset = self._settled("provider", f"datasets/{made['id']}/")
        assert self.dataset["status"] == "listed", self.dataset

    def _buy(self, wanted):
        placed = self._post("buyer", "orders/", wanted["epsilon"], json=wanted | {"dataset": self.dataset["id"]})
        return self._settled("buyer", f"orders/{placed['id']}/")

    def _post(self, role, path, key="", **request):
        return self._insist(role, "POST", path, headers={"Idempotency-Key": f"{self.title}/{key}"}, **request).json()

    def _file(self):
        header = ",".join(field["name"] for field in self.schema["fields"])
        return {"file": ("rows.csv", "\n".join([header, *map(self.row, range(self.rows))]))}

    def _charges(self, buyer):
        ledger = UUID(self.dataset["ledger"]).hex
        query = f"SELECT units FROM ledger_entry WHERE ledger_id = '{ledger}' AND kind = 'charge' AND buyer_id {buyer}"
        return [units for (units,) in self.stack.rows(query)]

    def _listed(self):
        return self._insist("provider", "GET", "datasets/", params={"q": self.title}).json()["results"]

    def _wallets(self):
        buyer, provider = (self._insist(role, "GET", "wallet/").json() for role in ("buyer", "provider"))
        return Decimal(buyer["available"]), Decimal(buyer["held"]), Decimal(provider["earned"])

    def _count(self, rows):
        return self.stack.rows(f"SELECT count(*) FROM {rows}")[0][0]

    def _settled(self, role, path):
        def state():
            body = self._insist(role, "GET", path).json()
            return body["status"] not in ("ingesting", "queued", "running") and body

        return wait_for(state, path)

    def _insist(self, role, method, path, **request):
        return wait_for(lambda: self._try(role, method, path, **request), path)

    def _try(self, role, method, path, **request):
        with suppress(httpx.TransportError), self.stack.market.client(role) as client:
            response = client.request(method, path, **request)
            assert not response.is_client_error, response.text
            return response.is_success and response


def another_buyer(stack):
    """The token of a buyer in an organisation of their own."""
    script = (
        "import django; django.setup(); from marketplace.accounts.services import issue_token; "
        "from tests.support import factories; print(issue_token(factories.buyer(), 'second')[1])"
    )
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=stack.environment, cwd=CHECKOUT, text=True).strip()


def leftovers(stack):
    """Jobs that are not done, and files that nothing refers to. Most would be copies of raw data."""
    partitions = [keys for (keys,) in stack.rows("SELECT CAST(partitions AS text) FROM datasets_version")]
    known = [key for keys in partitions for key in json.loads(keys)]
    known += [key for (key,) in stack.rows("SELECT key FROM orders_releasefile")]
    found = {path for folder in ("files", "tmp") for path in (stack.home / folder).rglob("*") if path.is_file()}
    unknown = found - {stack.home / "files" / key for key in known}
    files = [str(path) for path in unknown if not path.is_relative_to(stack.home / "files/receipts")]
    tentative = stack.rows("SELECT id FROM jobs_tentativefiles WHERE leased_until IS NOT NULL")
    return stack.rows("SELECT task FROM jobs_job") + tentative + files
