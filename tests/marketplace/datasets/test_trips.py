"""A file of trips, from its upload to its erasure."""

import pyarrow.parquet as pq
import pytest
from django.core.files.storage import default_storage

from marketplace.care import erasure
from marketplace.datasets import services, versions
from marketplace.datasets.models import Dataset
from marketplace.orders.fidelity import fidelity_of
from mechanisms.errors import InputError
from mechanisms.joint.schemas import check_joinable
from mechanisms.lbs.training import train
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Schema
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.test_mobility import send_columns, send_review
from tests.support import factories as make
from tests.support.trip_files import SCHEMA, STATIONS, stations_csv, trips_csv

NORTH_OF_THE_STARTS = [(number, y + 0.3, x) for number, y, x in STATIONS]


def trips(*layout, **given):
    return make.csv_file(trips_csv(*layout, **given))


@pytest.fixture
def listed(provider):
    return make.dataset(provider, trips(), schema=SCHEMA)


def stored(dataset):
    dataset.refresh_from_db()
    return [row for key in dataset.latest.partitions for row in pq.read_table(default_storage.path(key)).to_pylist()]


def test_the_proposal_lists_over_rest_and_one_found_box_holds_both_ends(provider):
    api = Api(provider)
    made = ok(api.upload(file=trips(trips=3_000, riders=1_500, stations=NORTH_OF_THE_STARTS), schema=None), 201)
    make.run_jobs()
    proposal = Dataset.objects.get().uploads.get().advice
    assert proposal["schema"]["mobility"] == SCHEMA["mobility"]
    ok(api.post(f"datasets/{made['id']}/confirm/", {"schema": proposal["schema"]}))
    make.run_jobs()
    south, north = Dataset.objects.get().schema.limits("destination_lat")
    assert 41 < south < 41.8
    assert 42.22 < north < 43
    assert [each["id"] for each in api.rows("datasets/?q=trips&kind=mobility")] == [made["id"]]


@pytest.mark.parametrize("at_stations", [False, True])
def test_the_portal_lists_trips_with_every_default(provider, at_stations):
    client, form = signed_in(provider), {"title": "Rides", "ledger": "new", "epsilon_cap": 4}
    layout = {"rider": "{rider}", "start": "{start}", "end": "{end}", "from_stop": "{a[0]}", "to_stop": "{b[0]}"}
    files = {"file": trips(layout), "towers": make.csv_file(stations_csv())}
    client.post(url("upload"), form | (files if at_stations else {"file": trips(stations=NORTH_OF_THE_STARTS)}))
    make.run_jobs()
    draft = Dataset.objects.get()
    assert send_columns(client, draft).status_code == 302
    send_review(client, draft, **{f"r{at}-declare": "on" for at in range(3)})
    declared = draft.uploads.get().schema
    assert send_columns(client, draft).status_code == 302
    assert draft.uploads.get().schema == declared
    send_review(client, draft, list="")
    assert len(stored(draft)) == 600
    page = client.get(url("listing", draft.pk)).text
    for fact in ("trips, each with a start and an end", "all trips with one value of “rider”", "1 Jun 2024 to 28 Jun"):
        assert fact in page
    assert "To be found privately" not in page
    for name in ("manage", "widen", "version", "sample"):
        assert client.get(url(name, draft.pk)).status_code == 200


def test_the_portal_asks_for_a_whole_end_and_can_leave_it_out(provider):
    client, draft = signed_in(provider), make.dataset(provider, trips(), schema=None)
    assert "Location data needs this" in send_columns(client, draft, end_time="").text
    assert "another role" in send_columns(client, draft, end_latitude="origin_lat").text
    send_columns(client, draft, is_trips="")
    assert [field.name for field in draft.uploads.get().schema.fields] == ["rider", "start", "origin_lat", "origin_lon"]


def test_a_version_is_held_for_late_starts_and_for_ends_outside_the_box(provider, listed):
    held = services.add_version(provider, listed, trips(month=7, stations=NORTH_OF_THE_STARTS), "append")
    make.run_jobs()
    held.refresh_from_db()
    late, outside = held.review["concerns"]
    assert (late["column"], late["period_end"]) == ("start", "2024-07-31")
    assert (outside["column"], outside["domain"]) == ("origin_lat", {"maximum": 42.3})
    versions.resume(provider, held, period_end=late["period_end"], domains={"origin_lat": outside["domain"]})
    make.run_jobs()
    assert len(stored(listed)) == 1_200
    assert listed.schema.limits("destination_lat") == (41.7, 42.3)


def test_an_erasure_takes_all_of_a_riders_trips(provider, listed):
    before = stored(listed)
    erasure.erase_people(provider, listed, [before[0]["rider"]])
    make.run_jobs()
    assert stored(listed) == [row for row in before if row["rider"] != before[0]["rider"]]


def test_the_same_trips_get_no_second_budget_unasked(provider, listed):
    saved_again = make.dataset(provider, trips(delimiter=";"), schema=SCHEMA, fresh_budget=False)
    assert saved_again.status == "failed"
    assert '"Customers"' in saved_again.uploads.get().error


@pytest.mark.parametrize("product", [name for name, each in PRODUCTS.items() if "mobility" in each.takes])
def test_every_product_of_mobility_is_sold_for_a_period_and_compared(provider, buyer, product):
    places = make.csv_file("name,category,latitude,longitude\nBakery,food,41.85,-87.65\n")
    listed = make.dataset(provider, trips(trips=3_000, riders=1_500), schema=SCHEMA, places=places)
    options = PRODUCTS[product].options.example(listed.schema) | {"period": "2024-06-03/2024-06-16"}
    release = make.release(buyer, listed, product=product, options=options)
    assert signed_in(buyer).get(url("release", release.pk)).status_code == 200
    fidelity_of(provider, release)
    make.run_jobs()
    assert fidelity_of(provider, release).report["figures"]


def test_trips_join_trips_and_not_records(listed):
    starts = {key: name for key, name in SCHEMA["mobility"].items() if not key.startswith("end")}
    terms, records = listed.ledger.terms, Schema.parse(SCHEMA | {"mobility": starts})
    check_joinable(PRODUCTS["clusters"], [("A", listed.schema, terms), ("B", listed.schema, terms)])
    with pytest.raises(InputError, match="the kind of data is one trip a row in the first and mobility in the second"):
        check_joinable(PRODUCTS["clusters"], [("A", listed.schema, terms), ("B", records, terms)])


def test_the_predictor_does_not_learn_from_trips():
    with pytest.raises(InputError, match="only the two ends of each trip"):
        train(Schema.parse(SCHEMA), [], print, 0)
