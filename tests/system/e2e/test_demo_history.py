"""The demo as a newcomer starts it. Other tests go without its history."""

from mechanisms.products.registry import PRODUCTS
from tests.system.e2e.market import SEEDED, running_demo, wait_for


def test_the_history_follows_the_passwords_has_every_product_and_is_never_bought_twice(tmp_path):
    log, states = tmp_path / "demo.log", []
    for start in (1, 2):
        with running_demo(tmp_path, history=True, **SEEDED) as market:
            wait_for(lambda start=start: log.read_text().count("The history is") == start, "the history")
            assert log.read_text().count("The history is complete") == start, log.read_text()
            orders = market.call("buyer", "GET", "orders/").json()["results"]
            (subscription,) = market.call("buyer", "GET", "subscriptions/").json()["results"]
            monthly = next(order for order in orders if order["dataset"] == subscription["dataset"])
            series = market.call("buyer", "GET", f"releases/{monthly['release']}/series.csv").text
            public = market.call("buyer", "GET", "public-listings/?tag=customers").json()["results"]
            charts = [market.call("buyer", "GET", f"public-listings/{each['id']}/charts/").json() for each in public]
            states.append((orders, market.call("admin", "GET", "budgets/").json()["results"]))
        (market.home / "demo-has-history").unlink()  # as if it had been cut short
    assert log.read_text().index("Sign in as") < log.read_text().index("/releases/")
    assert {(order["product"], order["status"]) for order in orders} == {(name, "delivered") for name in PRODUCTS}
    assert subscription["status"] == "active"
    assert all(f"2024-0{month}-01" in series for month in range(1, 7))
    assert sorted(len(each["sources"]) for each in charts) == [0, 1]
    assert states[0] == states[1]
