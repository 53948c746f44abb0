"""What each role finds in lists, and what a buyer can learn of undeclared columns."""

import io
import json
import re

import pyarrow.parquet

from marketplace.care import cap_changes
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.services import place
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories
from tests.support.factories import csv_file, run_jobs

CATEGORY, NUMBER = "zebra-keeper", 987_654_321


def test_each_role_lists_only_what_is_its_own(provider, buyer, admin):
    listed = factories.dataset(provider)
    factories.dataset(provider, schema=None)
    factories.finished(place(buyer, OrderRequest(from_release=factories.release(buyer, listed).pk)))
    factories.order(buyer, factories.dataset(provider, approval="manual"))
    cap_changes.change_cap(provider, listed.ledger, 6)
    apis = [Api(user) for user in (provider, factories.provider(), buyer, factories.buyer(), admin)]
    for path, counts in {
        "datasets/": [3, 2, 2, 2, 2],
        "uploads/": [3, 0, 0, 0, 0],
        "ledgers/": [3, 0, 0, 0, 2],
        "cap-requests/": [1, 0, 0, 0, 1],
        "orders/": [2, 0, 3, 0, 3],
        "releases/": [0, 0, 2, 0, 0],
    }.items():
        assert [api.read(path)["count"] for api in apis] == counts, path


def test_a_portal_session_is_no_token(buyer):
    api = Api()
    api.client.force_login(buyer)
    problem(api.get("me/"), 401)


def test_notes_and_the_ledger_are_shown_to_the_provider_alone(provider, buyer, admin):
    path = f"datasets/{factories.dataset(provider).pk}/"
    for user in (buyer, admin):
        assert Api(provider).read(path).keys() - Api(user).read(path).keys() == {"notes", "error", "ledger"}
    assert "ledger" not in Api(buyer).read(f"{path}budget/")


def all_that_is_served(api, dataset):
    """The answer to every GET in the API document, for every id that the caller can learn, and every file."""
    served = []
    for path, operations in api.read("schema/")["paths"].items():
        if "get" in operations and "{name}" not in path:
            ids = [None]
            if "{id}" in path:
                ids = [dataset, *(row["id"] for row in api.get(path.split("{id}")[0]).json().get("results", []))]
            served += [api.get(path.format(id=id)).getvalue().decode() for id in ids]
    for release in api.rows("releases/"):
        for file in release["files"]:
            content = api.get(file["url"]).getvalue()
            if file["name"].endswith(".parquet"):
                served.append(str(pyarrow.parquet.read_table(io.BytesIO(content)).to_pydict()))
            else:
                served.append(content.decode("latin-1"))
    return "\n".join(served)


def seen_by_a_buyer(provider, buyer, unusual_people):
    """The public domains and all else, where some of 3,000 people have CATEGORY and NUMBER and nothing is declared."""
    rows = [f"{('clerk', 'nurse')[person % 2]},{20 + person % 60}" for person in range(3000 - unusual_people)]
    file = csv_file("\n".join(["job,income", *[f"{CATEGORY},{NUMBER}"] * unusual_people, *rows]))
    schema = {"fields": [{"name": "job", "type": "string"}, {"name": "income", "type": "integer"}]}
    dataset = ok(Api(provider).upload(file=file, schema=json.dumps(schema), approval="automatic"), 201)["id"]
    run_jobs()
    api, wanted = Api(buyer), {"dataset": dataset, "product": "synthetic-table", "epsilon": 1}
    answers = [api.post("quotes/", wanted), api.post("orders/", wanted | {"options": {"target": "none"}})]
    order = ok(api.post("orders/", wanted), 201)
    run_jobs()
    ok(api.post("orders/", {"from_release": api.read(f"orders/{order['id']}/")["release"]}), 201)
    run_jobs()
    releases = api.rows("releases/")
    assert len(releases) == 2
    copies = [api.get(f"releases/{release['id']}/files/data.csv").getvalue().decode() for release in releases]
    incomes = [int(income) for income in re.findall(r",(\d+)$", "".join(copies), re.MULTILINE)]
    bound = api.read(f"datasets/{dataset}/")["schema"]["fields"][1]["constraints"]["maximum"]
    return all_that_is_served(api, dataset) + "".join(answer.text for answer in answers), bound, max(incomes)


def test_one_persons_category_and_extreme_number_reach_no_buyer(provider, buyer):
    served, bound, largest_income = seen_by_a_buyer(provider, buyer, unusual_people=1)
    assert "nurse" in served
    assert CATEGORY not in served
    assert str(NUMBER) not in served
    assert largest_income <= bound < 1000


def test_a_category_and_a_number_that_many_people_share_do_reach_buyers(provider, buyer):
    served, bound, largest_income = seen_by_a_buyer(provider, buyer, unusual_people=1500)
    assert CATEGORY in served
    assert bound >= largest_income > NUMBER / 2
