import json

import pytest
import shapely
from click.testing import CliRunner
from django.core.files.storage import default_storage

from marketplace.accounts.models import Event
from marketplace.cli import stoa
from marketplace.core import storage
from marketplace.datasets import ground, raw
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.harvest import harvest
from marketplace.gateway import services as gateways
from marketplace.jobs.models import Job
from marketplace.operations.verification import verify
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.services import place
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import call_records
from tests.support import factories as make

pytestmark = pytest.mark.django_db(transaction=True)

TOWERS = [[-74.621, 40.517], [-74.521, 40.417], [-74.421, 40.317], [-74.321, 40.217]]


def places(name="Bakery", where="40.217,-74.321"):
    return make.csv_file(f"name,lat,lon\n{name},{where}\n")


def outline(shape=shapely.box(-74.9, 40.1, -74.1, 40.9)):  # noqa: B008
    return make.csv_file(shapely.to_geojson(shape), name="area.geojson")


def calls(provider, **given):
    return make.dataset(
        provider, call_records.records(), **{"schema": call_records.SCHEMA, "towers": call_records.towers()} | given
    )


def change(provider, dataset, **fields):
    return Api(provider).form(f"datasets/{dataset.pk}/ground/", **fields)


def drawn(release):
    """The names of its places, and "outline"."""
    file = release.files.filter(name="ground.geojson").first()
    features = json.loads(storage.read(file.key))["features"] if file else []
    return [each["properties"].get("name", "outline") for each in features]


def files_of(dataset):
    return [key for folder in ground.folders_of(dataset) for key in storage.files_in(folder)]


def test_towers_are_private_until_the_provider_says_otherwise(provider):
    dataset = calls(provider, places=places())
    assert ground.current(dataset).points.tolist() == [[-74.321, 40.217]]
    shown = ok(change(provider, dataset, public_towers=True))["ground"]
    assert shown == {"places": True, "outline": False, "towers": True}
    assert ground.current(dataset).points.tolist() == TOWERS
    ok(change(provider, dataset, public_towers=False, remove_places=True))
    assert (bool(ground.current(dataset)), files_of(dataset)) == (False, [])
    assert default_storage.exists(ground.towers_in_use(dataset))
    logged = Event.objects.filter(action__contains="land").order_by("created_at").values_list("reason", flat=True)
    assert [*logged] == ["Published the towers.", "Withdrew the table of places. Withdrew the towers."]


@pytest.mark.parametrize("is_public", [True, None])
def test_a_later_table_of_towers_takes_a_choice_of_its_own(provider, is_public):
    dataset, api = calls(provider, public_towers=True), Api(provider)
    towers = make.csv_file("mast,latitude,longitude\n" + "".join(f"U{at},40.9,-74.{at + 1}\n" for at in range(4)))
    sent = {"file": call_records.records("U"), "mode": "replace", "towers": towers, "public_towers": is_public}
    upload = ok(api.form(f"datasets/{dataset.pk}/versions/", **sent), 201)
    make.run_jobs()
    signed_in(provider).post(url("ground", dataset.pk), {"public_towers": "on"})  # the box as it was shown
    assert (ground.current(dataset).points.tolist() != TOWERS) == bool(is_public)
    assert ("towers is private" in str(api.read(f"uploads/{upload['id']}/")["notes"])) != bool(is_public)


def test_a_version_cannot_publish_the_private_towers_of_one_that_waits_before_it(provider):
    dataset, api = calls(provider), Api(provider)
    towers = make.csv_file("mast,latitude,longitude\n" + "".join(f"U{at},40.9,-74.{at + 1}\n" for at in range(4)))
    ok(api.form(f"datasets/{dataset.pk}/versions/", file=call_records.records("U"), mode="replace", towers=towers), 201)
    sent = {"file": call_records.records("U"), "mode": "replace", "public_towers": True}
    assert "no table of towers" in str(ok(api.form(f"datasets/{dataset.pk}/versions/", **sent), 400))
    make.run_jobs()
    assert not len(ground.current(dataset).points)


@pytest.mark.parametrize("product", ["lbs-cache", "synthetic-mobility", "zone-counts"])
def test_a_repeated_order_is_free_and_follows_the_ground(provider, buyer, product):
    dataset = calls(provider)
    asked = {"product": product, "options": {"people": 3, "days": 1} if product == "synthetic-mobility" else {}}
    assert drawn(make.release(buyer, dataset, **asked)) == []
    spent = Dataset.objects.get().ledger.spent_units
    for fields, expected in [
        ({"places": places(), "outline": outline()}, ["outline", "Bakery"]),
        ({"places": places("Mill")}, ["outline", "Mill"]),
        ({"remove_places": True, "remove_outline": True}, []),
    ]:
        ok(change(provider, dataset, **fields))
        assert bool(ok(Api(buyer).order(dataset, "quotes/", **asked))["existing_releases"]) == (not expected)
        for _ in range(2):
            release = make.release(buyer, dataset, **asked)
            assert (drawn(release), "ground" in release.manifest) == (expected, bool(expected))
    assert (Dataset.objects.get().ledger.spent_units, verify()) == (spent, [])
    assert len(Api(buyer).rows(f"datasets/{dataset.pk}/releases/")) == 3  # one on each ground


def test_a_free_draw_keeps_the_ground_of_its_source(provider, buyer):
    dataset, asked = calls(provider, outline=outline()), {"product": "synthetic-mobility", "options": {"people": 3}}
    source = make.release(buyer, dataset, **asked)
    ok(change(provider, dataset, remove_outline=True))
    order = ok(Api(buyer).post("orders/", {"from_release": str(source.pk), **asked}), 201)
    assert drawn(make.finished(buyer.organisation.orders.get(pk=order["id"])).release) == ["outline"]


def test_a_joint_release_has_an_outline_only_if_every_data_set_has_one(provider, buyer):
    one, other = calls(provider, outline=outline()), calls(make.provider())
    request = OrderRequest(datasets=[one.pk, other.pk], product="synthetic-mobility", epsilon=1, options={"people": 3})
    assert drawn(make.finished(place(buyer, request)).release) == []
    ground.change(other.uploads.get().by, other, outline=outline())
    assert drawn(make.finished(place(buyer, request)).release) == ["outline"]


def test_a_file_that_is_replaced_while_a_job_reads_it_fails_no_order(provider, buyer, monkeypatch):
    dataset, read = calls(provider, places=places()), ground.places_of

    def replaced_first(stale):
        monkeypatch.setattr(ground, "places_of", read)
        ground.change(provider, dataset, places=places("Mill"))
        return read(stale)

    monkeypatch.setattr(ground, "places_of", replaced_first)
    order = make.order(buyer, dataset, product="lbs-cache")
    make.run_once(Job.objects.get())
    assert drawn(buyer.organisation.orders.get(pk=order.pk).release) == ["Mill"]


def test_a_restored_database_that_names_a_deleted_file_charges_nothing_and_says_so(provider, buyer):
    dataset = calls(provider, places=places())
    spent, backed_up = dataset.ledger.spent_units, dataset.places_key
    ok(change(provider, dataset, places=places("Mill")))
    Dataset.objects.update(places_key=backed_up)
    order = make.finished(make.order(buyer, dataset, product="lbs-cache"))
    assert (order.status, Dataset.objects.get().ledger.spent_units) == ("rejected", spent)
    assert verify() == [f"Data set {dataset.pk}: {order.reason}"]
    assert order.reason in signed_in(provider).get(url("manage", dataset.pk)).text
    ok(change(provider, dataset, places=places("Mill")))
    assert (drawn(make.release(buyer, dataset, product="lbs-cache")), verify()) == (["Mill"], [])


def test_a_refused_change_changes_nothing(provider):
    dataset, table, api = calls(provider, places=places()), make.dataset(provider), Api(provider)
    api.read("me/")
    before = everything_stored()
    for target, field, says, fields in [
        (dataset, "places", "latitudes 40 to 41", {"places": places(where="48,2"), "outline": outline()}),
        (dataset, "outline", "projected", {"outline": outline(shapely.box(9e5, 2e5, 1e6, 3e5))}),
        (dataset, "outline", "not JSON", {"outline": make.csv_file("")}),
        (dataset, "places", "replaced and removed", {"places": places(), "remove_places": True}),
        (table, "outline", "this is a table", {"outline": outline()}),
        (table, "public_towers", "no table of towers", {"public_towers": True}),
    ]:
        refusal = problem(api.form(f"datasets/{target.pk}/ground/", **fields), 400)
        assert (refusal["field"], says in refusal["detail"]) == (field, True)
    assert everything_stored()[0]["Dataset"] == before[0]["Dataset"]
    assert files_of(dataset) + files_of(table) == [dataset.places_key]


def test_a_draft_is_warned_once_its_box_is_known_and_takes_its_files_with_it(provider):
    client, others = signed_in(provider), raw.owners()
    draft = calls(provider, schema=None, places=places(where="48,2"), public_towers=True)
    assert client.post(url("ground", draft.pk), {"outline": outline(), "public_towers": "on"}).status_code == 302
    ok(Api(provider).post(f"datasets/{draft.pk}/review/", {"schema": call_records.SCHEMA}))
    make.run_jobs()
    assert "No place in the table lies" in client.get(url("review", draft.pk)).text
    assert not Event.objects.filter(action__contains="land")
    client.post(url("discard", draft.pk))
    assert (files_of(draft), raw.owners()) == ([], others)


def test_a_peers_buyer_gets_the_owners_ground(provider, buyer, wire):
    dataset = calls(provider, outline=outline(), shared=True)
    harvest(wire.owner)
    order = wire.settle(make.order(buyer, Dataset.objects.get(remote_id=dataset.pk), product="lbs-cache"))
    assert drawn(order.release) == ["outline"]


def test_a_table_that_a_gateway_answers_from_cannot_be_removed(provider):
    gateways.set_up(provider, dataset := calls(provider, places=places()))
    assert "gateway" in problem(change(provider, dataset, remove_places=True), 409)["detail"]


def test_commands_add_and_take_back_each_part(provider, tmp_path):
    files = {"file": call_records.records(), "towers": call_records.towers(), "places": places(), "outline": outline()}
    for name, file in (files | {"schema": make.csv_file(json.dumps(call_records.SCHEMA))}).items():
        (tmp_path / name).write_bytes(file.read())
    given = [f"--{name}={tmp_path / name}" for name in ("schema", "towers", "places", "outline")] + ["--public-towers"]

    def run(*words):
        result = CliRunner().invoke(stoa, [*map(str, words)])
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    run("try", "lbs-cache", tmp_path / "file", *given, "--epsilon=4", "--out", tmp_path / "out")
    stated = json.loads((tmp_path / "out/release.json").read_bytes())["ground"]
    assert (stated["points"], stated["places"], stated["outline"]) == (4, 1, True)
    who = f"--provider={provider.username}"
    made = run("import", tmp_path / "file", who, *given, "--title=Calls", "--epsilon-cap=4")
    assert run("ground", made, who) == "Public: the table of places, the outline, the towers."
    assert run("ground", made, who, "--private-towers", "--remove-outline") == "Public: the table of places."
