"""The calls, used as a provider, a buyer and an admin would use them."""

import csv
import hashlib
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories
from tests.support.factories import SCHEMA, csv_file, run_jobs


def test_a_table_is_uploaded_quoted_bought_and_downloaded(provider, buyer, admin):
    seller, customer = Api(provider), Api(buyer)
    made = ok(seller.upload(), 201)
    assert made["status"] == "ingesting"
    run_jobs()

    [listing] = customer.rows("datasets/")
    schema = SCHEMA | {"missingValues": ["", "other"], "otherValue": "other", "privacy": {"declared": ["age", "plan"]}}
    expected = {"id": made["id"], "status": "listed", "kind": "table", "node": None, "schema": schema, "delta": 1e-9}
    defaults = {"approval": "manual", "max_order_epsilon": 1, "buyer_share": 0.5, "base_price": "10.00"}
    assert listing.items() >= (expected | defaults).items()
    before = customer.read(f"datasets/{made['id']}/budget/")
    assert (before["epsilon_cap"], before["largest_order_epsilon"]) == (4, 1)

    wanted = {"dataset": made["id"], "product": "synthetic-table", "epsilon": 1, "options": {"rows": 50}}
    quote = ok(customer.post("quotes/", wanted))
    assert (quote["price"], quote["existing_releases"]) == ("110.00", [])
    assert quote["expected_error"]["value"] > 0
    order = ok(customer.post("orders/", wanted), 201)
    assert (order["status"], order["release"], order["licence"]) == ("awaiting_approval", None, listing["licence"])
    assert customer.read("wallet/") == {"available": "9890.00", "held": "110.00", "earned": "0.00"}
    assert [row["id"] for row in seller.rows("orders/?status=awaiting_approval")] == [order["id"]]
    assert ok(seller.post(f"orders/{order['id']}/approve/"))["status"] == "queued"
    run_jobs()

    order = customer.read(f"orders/{order['id']}/")
    assert order["status"] == "delivered"
    assert seller.rows("orders/?status=awaiting_approval") == []
    contents = {}
    for file in customer.read(f"releases/{order['release']}/")["files"]:
        content = contents[file["name"]] = customer.get(file["url"]).getvalue()
        assert (len(content), hashlib.sha256(content).hexdigest()) == (file["size"], file["sha256"])
    assert len(contents["data.csv"].splitlines()) == 51
    assert json.loads(contents["release.json"])["epsilon"] == 1

    [after] = Api(admin).rows("budgets/")
    assert after["share_used"] > before["share_used"]
    assert after["epsilon_spent"] + after["epsilon_remaining"] == pytest.approx(4)
    entries = Api(admin).rows(f"ledgers/{after['ledger']}/entries/")
    assert (entries[0]["kind"], entries[0]["epsilon"], entries[0]["buyer"]) == ("charge", 1, buyer.organisation.name)
    [receipt] = customer.rows("wallet/receipts/")
    assert (receipt["order"], receipt["amount"]) == (order["id"], "110.00")
    assert [row["kind"] for row in customer.rows("wallet/transfers/")] == ["payment", "hold", "top_up"]
    assert seller.read("wallet/")["earned"] == "110.00"


def test_files_and_samples_download_whatever_is_accepted(buyer):
    dataset, api = factories.dataset(), Api(buyer)
    release = factories.release(buyer, dataset)
    for accept in ("text/csv", "application/json", "application/octet-stream", "text/html"):
        for path in (f"releases/{release.pk}/files/data.csv", f"datasets/{dataset.pk}/sample/"):
            response = api.get(path, Accept=accept)
            assert response["Content-Type"].startswith("text/csv")
            assert next(csv.reader(response.getvalue().decode().splitlines())) == ["age", "plan"]
    problem(api.get(f"releases/{release.pk}/files/raw.csv", Accept="text/csv"), 404)


@pytest.mark.parametrize(("given", "charged"), [(0.5, 0.5), ("0.5", 0.5), (1 / 3, 0.333333), ("1e-1", 0.1)])
def test_epsilon_is_a_number_or_a_string_with_any_decimals(buyer, given, charged):
    assert ok(Api(buyer).order(factories.dataset(), epsilon=given), 201)["epsilon"] == charged


def test_a_repeated_idempotency_key_places_one_order(buyer):
    api, key = Api(buyer), {"Idempotency-Key": "first"}
    wanted = {"dataset": str(factories.dataset().pk), "product": "synthetic-table", "epsilon": 1}
    first = ok(api.post("orders/", wanted, **key), 201)
    assert ok(api.post("orders/", wanted | {"epsilon": "1.0"}, **key), 201)["id"] == first["id"]
    problem(api.post("orders/", wanted | {"epsilon": 0.5}, **key), 409)
    assert api.read("orders/")["count"] == 1


def test_resale_and_more_rows_cost_no_budget(buyer):
    dataset, api = factories.dataset(), Api(buyer)
    release = str(factories.release(factories.buyer(), dataset).pk)
    before = api.read(f"datasets/{dataset.pk}/budget/")
    assert [row["id"] for row in api.rows(f"datasets/{dataset.pk}/releases/")] == [release]
    assert [row["id"] for row in ok(api.order(dataset, "quotes/"))["existing_releases"]] == [release]
    assert api.rows("releases/") == []

    assert ok(api.post("orders/", {"release": release}), 201)["status"] == "delivered"
    more = {"from_release": release, "product": "synthetic-table", "options": {"rows": 7}}
    assert ok(api.post("orders/", more), 201)["price"] == "0.00"
    run_jobs()
    derived, _ = api.rows("releases/")
    assert derived["derived_from"] == release
    assert len(api.get(f"releases/{derived['id']}/files/data.csv").getvalue().splitlines()) == 8
    assert api.read(f"datasets/{dataset.pk}/budget/") == before


def test_rejecting_and_cancelling_free_credits_and_budget(provider, buyer):
    dataset, api = factories.dataset(provider, approval="manual"), Api(buyer)
    first, second = (ok(api.order(dataset), 201)["id"] for _ in range(2))
    ok(Api(provider).post(f"orders/{first}/reject/", {"reason": "Not for advertising."}))
    assert api.read(f"orders/{first}/").items() >= {"status": "rejected", "reason": "Not for advertising."}.items()
    assert ok(api.post(f"orders/{second}/cancel/"))["status"] == "cancelled"
    problem(Api(provider).post(f"orders/{second}/approve/"), 409)
    assert api.read("wallet/")["available"] == "10000.00"
    assert api.read(f"datasets/{dataset.pk}/budget/")["share_held"] == 0


def test_a_draft_is_listed_once_its_schema_is_confirmed(provider):
    api = Api(provider)
    made = ok(api.upload(schema=None), 201)
    assert (made["status"], made["schema"], made["kind"]) == ("draft", None, None)
    path = f"datasets/{made['id']}/"
    run_jobs()
    proposed = api.read(f"{path}draft/")["proposal"]["schema"]
    assert set(ok(api.post(f"{path}review/", {"schema": proposed}))["people_needed"]) == {"age", "plan"}
    run_jobs()
    assert api.read(f"{path}draft/")["profile"]["rows"] == 300
    assert api.read(f"{path}budget/")["share_used"] == 0
    problem(api.get(f"{path}sample/"), 409)

    ok(api.post(f"{path}confirm/", {"schema": SCHEMA}))
    run_jobs()
    assert api.read(path)["status"] == "listed"
    problem(api.post(f"{path}confirm/", {"schema": SCHEMA}), 409)
    problem(api.call("DELETE", path), 409)


def test_a_draft_can_be_discarded(provider):
    api, draft = Api(provider), factories.dataset(provider, schema=None)
    assert api.call("DELETE", f"datasets/{draft.pk}/").status_code == 204
    assert api.rows("datasets/") == []


def test_a_schema_may_come_as_a_file(provider):
    schema = SimpleUploadedFile("schema.json", json.dumps(SCHEMA).encode("utf-8-sig"))
    assert ok(Api(provider).upload(schema=schema), 201)["status"] == "ingesting"


def test_versions_and_data_sets_about_the_same_people_keep_one_ledger(provider, buyer):
    api, first = Api(provider), factories.dataset(provider)
    ledger = api.read(f"datasets/{first.pk}/")["ledger"]
    second = ok(api.upload(epsilon_cap=None, ledger=ledger), 201)
    upload = ok(api.form(f"datasets/{first.pk}/versions/", file=csv_file(rows=50), mode="append"), 201)
    assert upload["status"] == "pending"
    run_jobs()
    assert api.read(f"uploads/{upload['id']}/").items() >= {"status": "listed", "version": 2}.items()
    assert [row["number"] for row in Api(buyer).rows(f"datasets/{first.pk}/versions/")] == [2, 1]
    assert ok(Api(buyer).order(first, version=1), 201)["version"] == 1
    run_jobs()
    assert api.read(f"datasets/{second['id']}/budget/")["epsilon_spent"] > 1
    assert [row["id"] for row in api.rows("ledgers/")] == [ledger]


def test_a_provider_changes_the_offer(provider, buyer):
    dataset = factories.dataset(provider)
    ok(Api(provider).call("PATCH", f"datasets/{dataset.pk}/", {"base_price": "2.50", "buyer_share": 0.25}))
    assert ok(Api(buyer).order(dataset, "quotes/"))["price"] == "102.50"


def test_a_cap_falls_at_once_and_rises_only_with_consent(provider, admin):
    api, path = Api(provider), f"ledgers/{factories.dataset(provider).ledger_id}/"
    assert ok(api.post(f"{path}cap/", {"epsilon_cap": 3}))["epsilon_cap"] == 3
    declined = ok(api.post(f"{path}cap/", {"epsilon_cap": 9}), 201)
    assert ok(Api(admin).post(f"cap-requests/{declined['id']}/decline/"))["status"] == "declined"
    asked = ok(api.post(f"{path}cap/", {"epsilon_cap": 5, "reason": "More buyers."}), 201)
    assert (asked["status"], api.read(path)["epsilon_cap"]) == ("pending", 3)
    ok(Api(admin).post(f"cap-requests/{asked['id']}/consent/"))
    assert api.read(path)["epsilon_cap"] == 5
    assert api.rows(f"{path}entries/")[0]["consented_by"] == "admin"


def test_an_admin_adds_a_buyer_and_tops_up_their_wallet(admin, django_user_model):
    api = Api(admin)
    path = f"organisations/{ok(api.post('organisations/', {'name': 'Harbour'}), 201)['id']}/"
    ok(api.post(f"{path}members/", {"username": "harbour", "password": factories.PASSWORD, "buyer": True}), 201)
    assert ok(api.post(f"{path}top-ups/", {"amount": "25.50"}), 201)["amount"] == "25.50"
    member = Api(django_user_model.objects.get(username="harbour"))
    assert member.read("me/")["organisation"]["name"] == "Harbour"
    assert member.read("wallet/")["available"] == "25.50"


def test_a_token_is_shown_once_and_works_until_revoked(buyer):
    api = Api(buyer)
    made = ok(api.post("tokens/", {"name": "notebook"}), 201)
    assert Api(token=made["secret"]).read("me/")["username"] == buyer.username
    assert made["secret"] not in api.get("tokens/").text
    assert api.call("DELETE", f"tokens/{made['id']}/").status_code == 204
    problem(Api(token=made["secret"]).get("me/"), 401)
    assert api.rows("tokens/")[0]["status"] == "revoked"


def test_pages_hold_every_row_once(buyer):
    api, _, _ = (Api(buyer) for _ in range(3))
    first = api.read("tokens/?page_size=2")
    second = api.read(first["next"])
    assert (first["count"], second["next"]) == (3, None)
    assert len({row["id"] for row in first["results"] + second["results"]}) == 3


def test_confirming_the_proposal_as_it_stands_publishes_no_text_of_one_person(provider, buyer):
    rows = [f"user{row}@example.org,{row % 70}" for row in range(3000)] + ["ann@example.org,Ann declined"] * 200
    api = Api(provider)
    made = factories.dataset(provider, csv_file("email,age\n" + "\n".join(rows)), schema=None)
    path = f"datasets/{made.pk}/"
    proposed = api.read(f"{path}draft/")["proposal"]["schema"]
    assert (proposed["privacy"]["person"], "Ann declined" in proposed["missingValues"]) == ("email", True)
    ok(api.post(f"{path}confirm/", {"schema": proposed}))
    run_jobs()
    for seen in ("datasets/", path, f"{path}versions/"):
        shown = json.dumps(Api(buyer).read(seen))
        assert "maximum" in shown
        assert "Ann" not in shown
        assert "ann@" not in shown


def test_buying_a_release_again_answers_with_the_order_that_bought_it(buyer):
    first = factories.finished(factories.order(buyer, factories.dataset()))
    assert ok(Api(buyer).post("orders/", {"release": str(first.release_id)}), 201)["id"] == str(first.pk)
