"""Who may make each call, and what a buyer can learn from all of them."""

import io
import json
import re

import pyarrow.parquet
from django.db import transaction

from marketplace.accounts.services import issue_token
from marketplace.ledger import caps
from marketplace.orders import work
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.services import place
from tests.api.calls import Api, ok, problem
from tests.market import factories
from tests.market.factories import SCHEMA, csv_file, run_jobs

ROLES = ("provider", "other provider", "buyer", "other buyer", "admin")
CATEGORY, NUMBER = "zebra-keeper", 987_654_321


def test_each_role_reaches_only_what_is_its_own(provider, buyer, admin):
    listed, draft = factories.dataset(provider), factories.dataset(provider, schema=None)
    release = factories.release(buyer, listed)
    derived = factories.finished(place(buyer, OrderRequest(from_release=release.pk))).release
    waiting = factories.order(buyer, factories.dataset(provider, approval="manual"))
    asked = caps.change_cap(provider, listed.ledger, 6)
    wanted = {"dataset": str(listed.pk), "product": "synthetic-table", "epsilon": 0.1}
    member = {"username": "new", "password": factories.PASSWORD, "buyer": True}
    calls = [
        ("POST datasets/", {}, (400, 400, 403, 403, 403)),
        (f"GET datasets/{listed.pk}/", None, (200, 200, 200, 200, 200)),
        (f"PATCH datasets/{listed.pk}/", {"title": "New"}, (200, 403, 403, 403, 403)),
        (f"GET datasets/{listed.pk}/draft/", None, (200, 403, 403, 403, 403)),
        (f"POST datasets/{listed.pk}/versions/", {}, (400, 403, 403, 403, 403)),
        *(
            (f"GET datasets/{draft.pk}/{part}", None, (200, 404, 404, 404, 404))
            for part in ("", "draft/", "budget/", "versions/", "releases/")
        ),
        (f"GET datasets/{draft.pk}/sample/", None, (409, 404, 404, 404, 404)),
        (f"POST datasets/{draft.pk}/review/", {"schema": SCHEMA}, (200, 404, 404, 404, 404)),
        (f"POST datasets/{draft.pk}/confirm/", {"schema": SCHEMA}, (200, 404, 404, 404, 404)),
        (f"DELETE datasets/{draft.pk}/", None, (204, 404, 404, 404, 404)),
        (f"GET uploads/{listed.uploads.get().pk}/", None, (200, 404, 404, 404, 404)),
        ("GET budgets/", None, (403, 403, 403, 403, 200)),
        (f"GET ledgers/{listed.ledger_id}/entries/", None, (200, 404, 404, 404, 200)),
        (f"GET ledgers/{draft.ledger_id}/", None, (200, 404, 404, 404, 404)),
        (f"POST ledgers/{listed.ledger_id}/cap/", {"epsilon_cap": 3}, (200, 404, 404, 404, 403)),
        (f"POST cap-requests/{asked.pk}/consent/", None, (403, 404, 404, 404, 200)),
        (f"POST cap-requests/{asked.pk}/decline/", None, (403, 404, 404, 404, 200)),
        ("POST quotes/", wanted, (403, 403, 200, 200, 403)),
        ("POST orders/", wanted, (403, 403, 201, 201, 403)),
        ("POST orders/", {"from_release": str(release.pk)}, (403, 403, 201, 403, 403)),
        (f"GET orders/{waiting.pk}/", None, (200, 404, 200, 404, 200)),
        (f"POST orders/{waiting.pk}/approve/", None, (200, 404, 403, 404, 403)),
        (f"POST orders/{waiting.pk}/reject/", None, (200, 404, 403, 404, 403)),
        (f"POST orders/{waiting.pk}/cancel/", None, (403, 404, 200, 404, 403)),
        (f"GET releases/{release.pk}/", None, (403, 403, 200, 403, 403)),
        (f"GET releases/{release.pk}/files/data.csv", None, (403, 403, 200, 403, 403)),
        (f"GET releases/{derived.pk}/", None, (404, 404, 200, 404, 404)),
        ("GET wallet/", None, (200, 200, 200, 200, 403)),
        (f"DELETE tokens/{issue_token(buyer, 'spare')[0].pk}/", None, (404, 404, 204, 404, 204)),
        ("GET organisations/", None, (403, 403, 403, 403, 200)),
        ("POST organisations/", {"name": "New"}, (403, 403, 403, 403, 201)),
        (f"POST organisations/{waiting.buyer_id}/members/", member, (403, 403, 403, 403, 201)),
        (f"POST organisations/{waiting.buyer_id}/top-ups/", {"amount": 5}, (403, 403, 403, 403, 201)),
    ]
    apis = [Api(user) for user in (provider, factories.provider(), buyer, factories.buyer(), admin)]
    for call, body, statuses in calls:
        for role, api, status in zip((*ROLES, "no token"), (*apis, Api()), (*statuses, 401), strict=True):
            with transaction.atomic():
                response = api.call(*call.split(), body)
                response.getvalue()  # closes a file
                assert response.status_code == status, (role, call)
                transaction.set_rollback(True)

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


def test_a_failed_order_tells_only_that_it_failed(buyer, monkeypatch):
    def fail(*_):
        raise ValueError(CATEGORY)

    monkeypatch.setattr(work, "make_release", fail)
    api = Api(buyer)
    order = factories.finished(factories.order(buyer, factories.dataset()))
    assert api.read(f"orders/{order.pk}/")["status"] == "failed"
    assert CATEGORY not in all_that_is_served(api, order.dataset_id)


def test_no_time_is_exact_enough_to_measure_a_run(buyer):
    release = factories.release(buyer, factories.dataset())
    seconds = re.findall(r"T\d\d:\d\d:([\d.]+)", all_that_is_served(Api(buyer), release.dataset_id))
    assert set(seconds) == {"00"}


def all_that_is_served(api, dataset):
    """The answer to every GET in the API document, for every id that the caller can learn, and every file."""
    served = []
    for path, operations in api.read("schema/")["paths"].items():
        if "get" in operations and "{name}" not in path:
            ids = [None]
            if "{id}" in path:
                ids = [dataset, *(row["id"] for row in api.get(path.split("{id}")[0]).json().get("results", []))]
            served += [api.get(path.format(id=id)).text for id in ids]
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
