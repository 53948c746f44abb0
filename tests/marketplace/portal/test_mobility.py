import pytest

from marketplace.core.tiles import chosen_tiles
from marketplace.datasets.models import Dataset
from marketplace.orders.option_words import options_in_words
from marketplace.portal.forms.orders import OrderForm
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import call_records, factories

CHOICES = {"person": "column:caller", "time": "at", "tower": "mast", "timezone": "America/New_York", "max_rows": ""}


@pytest.fixture
def client(provider):
    return signed_in(provider)


@pytest.fixture
def draft(client):
    form = {
        "title": "Calls",
        "file": call_records.records(),
        "towers": call_records.towers(),
        "ledger": "new",
        "epsilon_cap": 4,
    }
    client.post(url("upload"), form)
    factories.run_jobs()
    return Dataset.objects.get()


def send_columns(client, dataset, **choices):
    form = client.get(url("columns", dataset.pk)).context["form"]
    response = client.post(url("columns", dataset.pk), as_shown(form, form.mobility, *form.columns) | choices)
    factories.run_jobs()
    return response


def send_review(client, dataset, **ticks):
    shown = client.get(url("review", dataset.pk)).context
    client.post(url("review", dataset.pk), as_shown(shown["form"], shown["offer"], *shown["form"].risks) | ticks)
    factories.run_jobs()


def test_call_records_are_listed_with_a_rounded_box_and_whole_local_days(client, draft):
    assert send_columns(client, draft, **CHOICES).status_code == 302
    assert len(draft.uploads.get().schema.undeclared) == 3
    send_review(client, draft, **{f"r{at}-declare": "on" for at in range(3)})
    declared = draft.uploads.get().schema
    assert send_columns(client, draft).status_code == 302
    assert draft.uploads.get().schema == declared
    assert "America/New_York, becomes public too" in client.get(url("review", draft.pk)).text
    send_review(client, draft, list="")
    page = client.get(url("listing", draft.pk)).text
    for fact in ("40.2°N to 40.6°N, 74.7°W to 74.3°W", "4 Mar 2024 to 6 Mar 2024", "America/New_York"):
        assert fact in page
    assert "Synthetic mobility" in page
    assert "Synthetic table" not in page
    assert "towers" in client.get(url("version", draft.pk)).context["form"].fields


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"person": "rows"}, "needs a column of its own"),
        ({"person": "column:mast"}, "needs a column of its own"),
        ({"timezone": ""}, "Location data needs this"),
        ({"mode": "at"}, "another role"),
    ],
)
def test_location_data_needs_a_person_a_zone_and_a_column_for_each_role(client, draft, wrong, cause):
    assert cause in send_columns(client, draft, **CHOICES | wrong).text
    assert draft.uploads.get().schema_json is None


def test_only_a_page_with_a_map_may_load_the_tile_servers_images(buyer, settings):
    listed = factories.dataset(file=call_records.records(), towers=call_records.towers(), schema=call_records.SCHEMA)
    release = factories.release(buyer, listed, product="synthetic-mobility")
    client = signed_in(buyer)
    settings.STOA_TILES = chosen_tiles({})
    with_map, without = client.get(url("release", release.pk)), client.get(url("listing", listed.pk))
    assert "from tile.openstreetmap.org, which would see your IP address" in with_map.text
    narrow = without["Content-Security-Policy"]
    assert "default-src 'self';" in narrow
    assert "img-src 'self' data:;" in narrow
    assert with_map["Content-Security-Policy"] == narrow.replace("data:", "data: https://tile.openstreetmap.org")

    settings.STOA_TILES = chosen_tiles({"STOA_TILE_URL": ""})
    unoffered = client.get(url("release", release.pk))
    assert "Show streets" not in unoffered.text
    assert unoffered["Content-Security-Policy"] == narrow


def test_columns_named_like_parts_of_a_schema_do_not_confuse_a_listing(client):
    fields = [{"name": name, "constraints": {"enum": ["a"]}} for name in ("mobility", "person", "fields")]
    listed = factories.dataset(
        file=factories.csv_file("mobility,person,fields\n" + "a,a,a\n" * 50), schema={"fields": fields}
    )
    assert "each row is a different person" in client.get(url("listing", listed.pk)).text


def test_a_synthetic_release_tells_its_size_and_that_few_peoples_flows_were_not_measured(buyer):
    listed = factories.dataset(file=call_records.records(), towers=call_records.towers(), schema=call_records.SCHEMA)
    release = factories.release(buyer, listed, product="synthetic-mobility", options={"people": 7, "days": 2})
    page = signed_in(buyer).get(url("release", release.pk)).text
    for words in ("7 made-up people, beside a noisy head count", "2, beside the 3 of", "lower than the real totals"):
        assert words in page
    assert "These flows were not measured" in page
    assert "Trips between areas were not measured" in page
    assert "commute_grid" not in page
    assert "commute_grid" in options_in_words(release.options | {"method": "dp-where"}, release.product)


@pytest.mark.parametrize(
    ("product", "unit"), [("zone-counts", "people"), ("lbs-cache", "people"), ("synthetic-mobility", "miles")]
)
def test_a_precision_is_asked_for_in_the_products_own_unit(product, unit):
    form = OrderForm(find_product(product).options, Schema.parse(call_records.SCHEMA), data={"precision": "5%"})
    assert f"that will do, in {unit}." in form.fields["precision"].help_text
    assert "precision" in form.errors
