"""The review page's say over what listing finds and costs."""

import re

import pytest

from marketplace.ledger.models import Ledger
from tests.marketplace.api.calls import Api
from tests.marketplace.portal.pages import signed_in, small_table, url
from tests.marketplace.portal.test_drafts import draft, send_columns, send_review
from tests.support import factories
from tests.support.codes import diagnoses

TICKS = {"list": "", "one_row_each": "on", "accept_losses": "on"}


@pytest.fixture
def client(provider):
    return signed_in(provider)


def test_bounds_that_are_typed_count_without_a_tick(client):
    dataset = draft(client, small_table(), epsilon_cap=1)
    send_columns(client, dataset)
    send_review(client, dataset, **{"r0-minimum": "0", "r0-maximum": "117"} | TICKS)
    assert dataset.uploads.get().schema.limits("age") == (0, 117)
    assert (dataset.status, dataset.ledger.spent_units) == ("draft", 0)


def test_paying_more_names_rarer_categories_and_is_charged_as_shown(client):
    dataset = draft(client, small_table())
    send_columns(client, dataset)
    usual = client.get(url("review", dataset.pk)).context["outlook"]
    send_review(client, dataset, listing_share="60", **TICKS)
    assert dataset.status == "draft"
    assert client.get(url("review", dataset.pk)).context["outlook"].smallest_category < 0.7 * usual.smallest_category
    send_review(client, dataset, **TICKS)
    ledger = Ledger.objects.get()
    assert (dataset.status, ledger.spent_units / ledger.cap_units) == ("listed", pytest.approx(0.61))
    assert "listingShare" not in dataset.schema.to_dict()["privacy"]


def test_a_listing_that_would_fail_is_stopped_for_free_in_the_portal_and_by_the_worker(client, provider):
    few = "age\n" + "".join(f"{20 + row}\n" for row in range(30))
    dataset = draft(client, few)
    send_columns(client, dataset)
    assert "It cannot be listed yet" in send_review(client, dataset, **TICKS).text
    assert dataset.status == "draft"
    direct = factories.dataset(
        provider, factories.csv_file(few), schema={"fields": [{"name": "age", "type": "integer"}]}
    )
    assert "It has 30." in direct.uploads.get().error
    assert not Ledger.objects.filter(spent_units__gt=0).exists()


def test_a_listing_marks_declared_domains(client, provider):
    fields = [factories.SCHEMA["fields"][0], {"name": "plan"}]
    dataset = factories.dataset(provider, factories.csv_file(rows=2000), schema={"fields": fields})
    assert dataset.schema.privacy.declared == ("age",)
    assert client.get(url("listing", dataset.pk)).text.count(">Declared<") == 1


def test_taking_a_version_off_sale_names_those_that_still_sell_its_rows(client, provider):
    dataset = factories.dataset(provider)
    Api(provider).post(f"datasets/{dataset.pk}/widen/", {"domains": {"age": {"maximum": 130}}})
    factories.run_jobs()
    answer = client.post(url("version-sale", dataset.pk), {"number": 1}, follow=True)
    assert "still sold in version 2" in answer.text


def test_the_review_says_which_codes_are_grouped_and_the_listing_marks_the_groups(client):
    dataset = draft(client, diagnoses().rename(columns={"code": "diagnosis"}).to_csv(index=False))
    send_columns(client, dataset)
    review = client.get(url("review", dataset.pk)).text
    assert re.search(r"about 5\d(\.\d)?% of people will get their code’s group, such as 250\.\*, E11\.\*", review)
    assert "200 commonest categories" in review
    send_review(client, dataset, **TICKS)
    assert {"250.*", "E11.*"} <= set(dataset.schema["diagnosis"].prefix_groups)
    assert "250.* stands for the codes that begin so" in client.get(url("listing", dataset.pk)).text
