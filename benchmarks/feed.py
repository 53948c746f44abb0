"""`tables/cdnow` as 18 monthly files for 20 subscribers, and the time that reuse saves: python -m benchmarks.feed

All of it goes over REST to a real node, with the default terms. With --found, the schema declares no bounds.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.stacks import STACKS, running_stack
from tests.system.e2e.market import wait_for

CAP, REVENUE, ROUNDS = 4, {"measures": ["sum:dollar_value"]}, 5
_BUYERS = """
import django, json, sys
django.setup()
from marketplace.accounts.services import issue_token
from tests.support import factories
print(json.dumps([issue_token(factories.buyer(100_000), "feed")[1] for _ in range(int(sys.argv[1]))]))
"""


def as_file(name, rows):
    return {"file": (f"{name}.csv", rows.to_csv(index=False).encode())}


def listed(market, name, rows, schema, **terms):
    form = {"title": name, "schema": json.dumps(schema), "fresh_budget": "true"} | terms
    made = market.call("provider", "POST", "datasets/", data=form, files=as_file(name, rows)).json()
    dataset = market.settled("provider", f"datasets/{made['id']}/")
    assert dataset["status"] == "listed", dataset
    return dataset


def append(market, dataset, month, rows):
    """Gives the concerns for which its review held it. The provider accepts them."""
    form, path = {"mode": "append", "period_end": str(month.end_time.date())}, f"datasets/{dataset}/versions/"
    path = f"uploads/{market.call('provider', 'POST', path, data=form, files=as_file(month, rows)).json()['id']}/"

    def outcome():
        return (upload := market.call("provider", "GET", path).json())["status"] != "pending" and upload

    if not (review := wait_for(outcome, path)["review"]):
        return []
    market.call("provider", "POST", f"{path}resume/", data={"accept": "true"})
    wait_for(outcome, path)
    return [concern["problem"] for concern in review["concerns"]]


def subscribed(market, buyer, wanted):
    made = market.call(buyer, "POST", "subscriptions/", json=wanted | {"own_period": True}).json()
    market.call("provider", "POST", f"subscriptions/{made['id']}/approve/")


def table(response):
    return pd.read_csv(io.BytesIO(response.content))


def feed(stack, months, schema, buyers):
    """Gives the order that every subscriber got for the last month, and its interval's width."""
    market, (first, *later) = stack.market, months
    dataset = listed(market, "Feed", months[first], schema, epsilon_cap=CAP, versions=len(months))
    wanted = {"dataset": dataset["id"], "product": "statistics", "options": REVENUE}
    wanted["epsilon"] = dataset["pace"]["order_epsilon"]
    for buyer in buyers:
        subscribed(market, buyer, wanted)
    quoted = []
    for number, month in enumerate(months, 1):
        for concern in append(market, dataset["id"], month, months[month]) if month in later else ():
            print(f"{month} was held: {concern}")
        due = [(number * len(buyers),)]
        count = "SELECT count(*) FROM orders_order WHERE status = 'delivered'"
        wait_for(lambda count=count, due=due: stack.rows(count) == due, f"the releases of {month}")
        quote = market.call("buyer", "POST", "quotes/", json=wanted | {"options": REVENUE | {"period": str(month)}})
        quoted.append(quote.json()["expected_error"])

    def series_of(buyer):
        release = market.call(buyer, "GET", "releases/").json()["results"][0]["id"]
        return table(market.call(buyer, "GET", f"releases/{release}/series.csv")).drop(columns="release")

    series, *others = map(series_of, buyers)
    assert all(series.equals(other) for other in others), "subscribers got different answers"
    series["exact"] = [rows.dollar_value.sum() for rows in months.values()]
    series["quoted"] = [None, *(error["value"] for error in quoted[:-1])]  # the last quote before the month came
    print(series[["first_day", "last_day", "epsilon", "exact", "estimate", "low", "high", "quoted"]].to_string())
    budget = market.call("provider", "GET", f"datasets/{dataset['id']}/budget/").json()
    charges = stack.rows("SELECT count(*) FROM ledger_entry WHERE kind = 'charge' AND buyer_id IS NOT NULL")[0][0]
    errors = (series.estimate - series.exact).abs() / series.exact
    misses = (series.high - series.low) / 2 / series.estimate / series.quoted
    print(f"Intervals were {misses.min():.1f} to {misses.max():.1f} times as quoted, typically {misses.median():.1f}.")
    print(f"{len(buyers) * len(series)} releases at ε {wanted['epsilon']} took {charges} charges.")
    print(f"With the listing they come to ε {budget['epsilon_spent']:.2f}.")
    print(f"{series.exact.between(series.low, series.high).sum()} of {len(series)} intervals hold the exact revenue.")
    print(f"The median error is {errors.median():.1%}, and that of the last month {errors.iloc[-1]:.1%}.")
    return wanted | {"options": REVENUE | {"period": str(later[-1])}}, (series.high - series.low).iloc[-1]


def delivery(market, buyer, order):
    """The release, and the seconds from placing the order until it is seen to be delivered."""
    with market.client(buyer) as client:
        start, placed = time.perf_counter(), client.post("orders/", json=order).raise_for_status().json()
        while placed["status"] in ("queued", "running"):
            time.sleep(0.02)
            placed = client.get(f"orders/{placed['id']}/").json()
    assert placed["status"] == "delivered", placed
    return placed["release"], time.perf_counter() - start


def compare_last_month(market, order, width):
    widths = []
    for _ in range(ROUNDS):
        release, _ = delivery(market, "buyer", order | {"fresh": True})
        found = table(market.call("buyer", "GET", f"releases/{release}/files/statistics.csv"))
        widths.append((found.high - found.low).item())
    print(f"The last month's interval is {width:,.0f} wide. Fresh orders on another ledger: {np.sort(widths).round()}")


def time_reuse(market, dataset, buyers):
    """The two kinds take turns, after one of each that loads the worker's code."""
    print("| Product | Fresh, seconds | Nothing new, seconds | Ratio |\n|---|---|---|---|")
    for product, options in (("statistics", REVENUE | {"by": ["date:month"]}), ("synthetic-table", {})):
        order = {"dataset": dataset, "product": product, "options": options, "epsilon": 1}
        turns = [
            [delivery(market, buyer, order | {"fresh": fresh})[1] for fresh in (True, False)]
            for buyer in buyers[: ROUNDS + 1]
        ]
        fresh, reused = np.median(turns[1:], axis=0)
        print(f"| `{product}` | {fresh:.2f} | {reused:.2f} | {reused / fresh:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", choices=STACKS, default=STACKS[0])
    parser.add_argument("--subscribers", type=int, default=20)
    parser.add_argument("--found", action="store_true")
    parser.add_argument("--only", choices=["feed", "times"])
    given, folder = parser.parse_args(), Path(os.environ["STOA_DATA_DIR"]) / "tables"
    rows = pd.read_csv(folder / "cdnow.csv.gz", dtype={"customer_id": str, "date": str})
    months = dict(list(rows.groupby(pd.to_datetime(rows.date).dt.to_period("M"))))
    whole = json.loads((folder / "cdnow.schema.json").read_text()) | {"privacy": {"person": "customer_id"}}
    first = json.loads(json.dumps(whole))
    first["fields"][1]["constraints"]["maximum"] = "19970131"
    for field in first["fields"] if given.found else ():
        field.pop("constraints", None)
    with tempfile.TemporaryDirectory() as home, running_stack(Path(home), given.stack) as stack:
        market, buyers = stack.market, range(max(given.subscribers, ROUNDS + 1))
        made = subprocess.check_output([sys.executable, "-c", _BUYERS, str(len(buyers))], env=stack.environment)
        market.tokens |= dict(enumerate(json.loads(made)))
        last = None if given.only == "times" else feed(stack, months, first, buyers[: given.subscribers])
        other = listed(market, "Whole", rows, whole, epsilon_cap=10, approval="automatic")["id"]
        if last:
            compare_last_month(market, last[0] | {"dataset": other}, last[1])
        if given.only != "feed":
            time_reuse(market, other, buyers)
        assert not (problems := stack.problems()), problems


if __name__ == "__main__":
    main()
