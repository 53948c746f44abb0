import json

import pytest

from marketplace.datasets.models import Dataset
from marketplace.ledger.models import Ledger
from tests.marketplace.portal.pages import as_shown, signed_in, small_table, url
from tests.support import factories

VISITS = "customer_id,spend\n" + "".join(f"C{row % 100},{row % 37}\n" for row in range(300))


@pytest.fixture
def client(provider):
    return signed_in(provider)


def upload(client, text, **given):
    form = {"title": "Members", "file": factories.csv_file(text), "ledger": "new", "epsilon_cap": 4} | given
    response = client.post(url("upload"), form)
    factories.run_jobs()
    return response


def draft(client, text, **given):
    assert upload(client, text, **given).status_code == 302
    return Dataset.objects.latest("created_at")


def send_columns(client, dataset, **changes):
    form = client.get(url("columns", dataset.pk)).context["form"]
    response = client.post(url("columns", dataset.pk), as_shown(form, *form.columns) | {"person": "rows"} | changes)
    factories.run_jobs()
    return response


def review_form(client, dataset):
    shown = client.get(url("review", dataset.pk)).context
    return as_shown(shown["form"], shown["offer"], *shown["form"].risks)


def send_review(client, dataset, **changes):
    response = client.post(url("review", dataset.pk), review_form(client, dataset) | changes)
    factories.run_jobs()
    dataset.refresh_from_db()
    return response


def test_the_review_suggests_no_rare_category_and_no_exact_extreme(client):
    dataset = draft(client, small_table(), epsilon_cap=1)
    send_columns(client, dataset)
    shown = client.get(url("review", dataset.pk)).context
    suggested = {risk.field.name: risk.suggestion for risk in shown["outlook"].risks}
    assert suggested["town"].enum == tuple(sorted(f"Town {number}" for number in range(1, 13)))
    assert (suggested["income"].minimum, suggested["income"].maximum) == (10_000, 90_000)
    assert (suggested["joined"].minimum, suggested["joined"].maximum) == ("2023-01-01", "2023-12-31")
    assert Ledger.objects.get().spent_units == Ledger.objects.get().held_units == 0


def test_a_suggestion_is_declared_only_when_ticked_and_is_reviewed_before_any_charge(client):
    dataset = draft(client, small_table(), epsilon_cap=1)
    send_columns(client, dataset)
    send_review(client, dataset, **{"r0-declare": "on", "list": "", "one_row_each": "on", "accept_losses": "on"})
    assert [field.name for field in dataset.uploads.get().schema.fields if field.is_declared] == ["age"]
    assert (dataset.status, dataset.ledger.spent_units) == ("draft", 0)


def test_listing_takes_both_confirmations_and_charges_what_the_review_showed(client):
    dataset = draft(client, small_table(), epsilon_cap=2)
    send_columns(client, dataset, **{"c2-domain": "declare", "c2-categories": "basic\r\nplus"})
    shown = client.get(url("review", dataset.pk)).context["outlook"]
    for only in ("one_row_each", "accept_losses"):
        send_review(client, dataset, list="", **{only: "on"})
        assert dataset.status == "draft"
    send_review(client, dataset, list="", one_row_each="on", accept_losses="on", base_price="7")
    ledger = Ledger.objects.get()
    assert (dataset.status, dataset.base_price) == ("listed", 7)
    assert ledger.terms.epsilon_spent(ledger.spent_units) == shown.epsilon


def test_a_review_of_older_columns_lists_nothing(client):
    dataset = draft(client, small_table())
    send_columns(client, dataset)
    older = review_form(client, dataset) | {"list": "", "one_row_each": "on", "accept_losses": "on"}
    send_columns(client, dataset, **{"c0-keep": ""})
    assert "Review them again" in client.post(url("review", dataset.pk), older, follow=True).text
    assert Dataset.objects.get().status == "draft"


@pytest.mark.parametrize(("person", "warned"), [("rows", True), ("column:customer_id", False)])
def test_a_repeating_id_with_no_person_column_is_warned_of(client, person, warned):
    dataset = draft(client, VISITS)
    send_columns(client, dataset, person=person)
    assert ("looks like an id and repeats" in client.get(url("review", dataset.pk)).text) == warned


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"person": ""}, "required"),
        ({"c1-domain": "declare"}, "Name at least one category"),
        ({"c0-domain": "declare", "c0-minimum": "90", "c0-maximum": "1"}, "minimum above its maximum"),
        ({"c0-domain": "declare", "c0-minimum": "nan", "c0-maximum": "inf"}, "is not a number"),
    ],
)
def test_bad_columns_are_explained_and_what_was_typed_stays(client, changes, message):
    dataset = draft(client, small_table())
    page = send_columns(client, dataset, missing_values="not asked", **changes).text
    assert message in page
    assert "not asked" in page
    assert dataset.uploads.get().schema_json is None


@pytest.mark.parametrize("cap", ["0", "-1", "NaN", "11", ""])
def test_a_bad_cap_stores_nothing_and_keeps_the_title(client, cap):
    response = upload(client, small_table(), epsilon_cap=cap)
    assert "epsilon_cap" in response.context["form"].errors
    assert 'value="Members"' in response.text
    assert not Ledger.objects.exists()


def test_a_schema_file_is_reviewed_before_any_charge(client):
    dataset = draft(client, None, schema=factories.csv_file(json.dumps(factories.SCHEMA), name="schema.json"))
    assert "What listing costs" in client.get(url("manage", dataset.pk), follow=True).text
    assert Ledger.objects.get().spent_units == 0
    send_columns(client, dataset)
    assert dataset.uploads.get().schema.to_dict() == factories.SCHEMA


def test_the_same_people_share_a_ledger_but_never_another_organisations(client, provider):
    own, foreign = factories.dataset(provider), factories.dataset()
    assert draft(client, small_table(), ledger=own.ledger_id).ledger == own.ledger
    assert "ledger" in upload(client, small_table(), ledger=foreign.ledger_id).context["form"].errors


def test_an_unreadable_file_is_explained_and_can_be_discarded(client):
    dataset = draft(client, "age,plan\n")
    assert "could not be read" in client.get(url("manage", dataset.pk), follow=True).text
    client.post(url("discard", dataset.pk))
    assert not Dataset.objects.exists()
