import re

import pytest

from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import room_for
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.products.answers import page_of, part
from tests.support import factories


def offered(buyer, release):
    warning = part(page_of(buyer, release), "too-narrow")
    assert "computed from these rows are too narrow" in warning
    return re.findall('href="(.*?)"', warning)


def test_a_copy_leads_to_the_order_forms_of_the_products_with_intervals(buyer):
    listed = factories.dataset()
    links = offered(buyer, factories.release(buyer, listed))
    assert links == [url("buy", listed.pk, "statistics"), url("buy", listed.pk, "regression")]
    assert [signed_in(buyer).get(link).status_code for link in links] == [200, 200]


def test_it_does_not_lead_to_a_product_that_the_columns_do_not_suit(buyer):
    listed = factories.dataset(schema={"fields": factories.SCHEMA["fields"][:1]})
    assert offered(buyer, factories.release(buyer, listed)) == [url("buy", listed.pk, "statistics")]


@pytest.mark.parametrize("status", [Dataset.Status.PAUSED, Dataset.Status.WITHDRAWN])
def test_it_still_warns_but_leads_nowhere_once_the_data_set_is_off_sale(buyer, status):
    release = factories.release(buyer, factories.dataset())
    Dataset.objects.filter(pk=release.dataset_id).update(status=status)
    assert offered(buyer, release) == []


def test_it_leads_nowhere_once_the_buyer_has_no_budget_left(buyer):
    listed = factories.dataset(epsilon_cap=1, buyer_share=1)
    while room := room_for(buyer, listed).epsilon:
        release = factories.release(buyer, listed, room)
        listed.refresh_from_db()
    assert offered(buyer, release) == []
