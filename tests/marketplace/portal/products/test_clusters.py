import json
import re

import pytest
from django.core.files.base import ContentFile

from marketplace.portal.forms.orders import OrderForm
from mechanisms.products.clusters.options import ClusterOptions
from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import signed_in, url
from tests.support import call_records, factories

MARKUP = "=<b>pay</b>"
NUMBER = {"type": "number", "constraints": {"minimum": 0, "maximum": 100}}
PLAN = {"name": "plan", "type": "string", "constraints": {"enum": ["basic"]}}
SCHEMA = {"fields": [{"name": "size", **NUMBER}, PLAN, {"name": MARKUP, **NUMBER}]}


def page_of(buyer, listed, **options):
    release = factories.release(buyer, listed, product="clusters", options=options)
    client = signed_in(buyer)
    sold = b"".join(client.get(url("download", release.pk, "clusters.csv")).streaming_content).decode()
    rows = [[float(cell) for cell in line.split(",")] for line in sold.splitlines()[1:]]
    return client.get(url("release", release.pk)).text, rows


@pytest.mark.parametrize(("k", "columns"), [(1, [MARKUP]), (3, [MARKUP, "size"]), (100, None)])
def test_a_tables_page_plots_every_centre_and_size_and_keeps_names_as_text(buyer, k, columns):
    lines = [f"size,plan,{MARKUP}", *(f"{at % 3 * 40},basic,{at % 7}" for at in range(900))]
    listed = factories.dataset(file=ContentFile("\n".join(lines).encode(), "pay.csv"), schema=SCHEMA)
    page, rows = page_of(buyer, listed, k=k, columns=columns)
    assert page.count("<circle") == k * len(rows[0])
    assert MARKUP not in page
    assert "<th>=&lt;b&gt;pay&lt;/b&gt;</th>" in page
    for number, row in enumerate(rows, 1):
        assert f'<th scope="row">{number}</th><td>{row[-1]:,.0f} ± ' in page


def test_the_map_of_location_data_is_given_the_centres_that_were_sold(buyer):
    listed = factories.dataset(file=call_records.records(), towers=call_records.towers(), schema=call_records.SCHEMA)
    page, rows = page_of(buyer, listed, k=3)
    assert 'class="map"' in page
    assert json.loads(re.search(r'<script id="clusters"[^>]*>(.*?)</script>', page)[1])["values"] == rows


def test_the_order_form_offers_only_number_columns_and_none_for_location_data():
    choices = OrderForm(ClusterOptions, Schema.parse(SCHEMA)).fields["columns"].choices
    assert [name for name, _ in choices] == ["size", MARKUP]
    form = OrderForm(ClusterOptions, Schema.parse(call_records.SCHEMA), data={"epsilon": 1, "k": 4})
    assert "columns" not in form.fields
    assert form.is_valid()
    assert form.options == {"k": 4}


def test_a_cluster_that_noise_could_account_for_is_marked(buyer):
    lines = [f"size,plan,{MARKUP}", *["40,basic,3"] * 3000]
    listed = factories.dataset(file=ContentFile("\n".join(lines).encode(), "pay.csv"), schema=SCHEMA)
    assert "<small>mostly noise</small>" not in page_of(buyer, listed, k=1)[0]
    assert "<small>mostly noise</small>" in page_of(buyer, listed, k=30)[0]
