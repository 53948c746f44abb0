"""The journeys: one for each way in which a release is measured or comes to be ordered."""

from decimal import Decimal

from mechanisms.privacy.budget import Terms
from tests.system.crashes.journey import SCHEMA, Journey
from tests.system.crashes.steps import CHARGED_AFRESH, PLACED_TWICE
from tests.system.e2e.market import wait_for

_PEOPLE = {"fields": [{"name": "who"}, *SCHEMA["fields"]], "privacy": {"person": "who"}}


class Statistics(Journey):
    wanted = {"product": "statistics", "epsilon": 1, "options": {"measures": ["rows", "mean:x", "median:y"]}}


class Regression(Journey):
    wanted = {"product": "regression", "epsilon": 1, "options": {"label": "y"}}


class ZoneCounts(Journey):
    _period = {"minimum": "2024-03-04T00:00:00", "maximum": "2024-03-04T23:59:59"}
    schema = _PEOPLE | {
        "fields": [*_PEOPLE["fields"], {"name": "time", "type": "datetime", "constraints": _period}],
        "mobility": {"time": "time", "latitude": "x", "longitude": "y"},
    }
    terms = {"fresh_budget": "true"}
    wanted = {"product": "zone-counts", "epsilon": 1, "options": {"zones": 4}}

    def row(self, number):
        return f"{self.title}{number // 2},{super().row(number)},2024-03-04T{self.draw.randrange(24):02}:00:00"


class Histories(Journey):
    """It takes more people and a larger ε, or the noise would hide that they have several rows."""

    rows = 2_000
    schema = _PEOPLE | {"history": {"order": "x", "fixed": []}}
    terms = {
        "fresh_budget": "true",
        "epsilon_cap": 10,
        "max_order_epsilon": 8,
        "buyer_share": 1,
        "price_per_epsilon": 1,
    }
    wanted = {"product": "synthetic-table", "epsilon": 8, "options": {"rows": 100}}

    def row(self, number):
        return f"{self.title}{number // 4},{super().row(number)}"

    def check(self):
        super().check()
        if release := self.order["release"]:
            assert "by person" in self._insist("buyer", "GET", f"releases/{release}/files/release.json").text


class Continued(Statistics):
    """An order that builds on an earlier one of half its ε."""

    terms, earlier_orders, plant = {"delta": 0}, 1, CHARGED_AFRESH

    def prepare(self):
        self._list()
        assert self._buy(self.wanted | {"epsilon": 0.5})["status"] == "delivered"

    def run(self):
        self.order = self._buy(self.wanted)

    def check(self):
        super().check()
        assert sum(self._charges("IS NOT NULL")) <= Terms(0).cost(Decimal(1)).units, CHARGED_AFRESH


class Subscribed(Statistics):
    """A subscription, a new version, and the order that the node then places."""

    plant = PLACED_TWICE

    def prepare(self):
        self._list()

    def run(self):
        dataset = self.dataset["id"]
        standing = self._post(
            "buyer", "subscriptions/", json=self.wanted | {"dataset": dataset, "include_current": False}
        )
        form = {"mode": "replace", "accept": "true", "fresh_budget": "true"}
        self._post("provider", f"datasets/{dataset}/versions/", data=form, files=self._file())
        path = f"subscriptions/{standing['id']}/orders/"
        (placed,) = wait_for(lambda: self._insist("buyer", "GET", path).json()["results"], "the subscription's order")
        self.order = self._settled("buyer", f"orders/{placed['order']['id']}/")


JOURNEYS = {
    "clusters": Journey,
    "statistics": Statistics,
    "regression": Regression,
    "zone-counts": ZoneCounts,
    "histories": Histories,
    "continued": Continued,
    "subscription": Subscribed,
}
