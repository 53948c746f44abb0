"""Erasing people, or all the raw data."""

import json
from unittest.mock import Mock

import pyarrow.parquet as pq
import pytest
from django.core.files.storage import default_storage

from marketplace.care import erasure
from marketplace.core.errors import Conflict
from marketplace.datasets import raw, services
from marketplace.datasets.models import Erasure
from marketplace.gateway import services as gateways
from marketplace.gateway.models import Gateway, Predictor
from marketplace.jobs import services as jobs
from marketplace.jobs import tentative
from marketplace.jobs.models import Job
from marketplace.operations.verification import verify
from marketplace.orders import work
from marketplace.orders.fidelity import fidelity_of
from marketplace.orders.models import Fidelity
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.support import call_records
from tests.support import factories as make

SCHEMA = {"fields": [{"name": "member"}, *make.SCHEMA["fields"]], "privacy": {"person": "member"}}
TREE = {"product": "decision-tree", "options": {"label": "plan", "depth": 1}}


@pytest.fixture(autouse=True)
def _own_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


def members(numbers):
    return make.csv_file("member,age,plan\n" + "".join(f"who-{n},{20 + n % 50},basic\n" for n in numbers for _ in "ab"))


@pytest.fixture
def dataset(provider):
    return make.dataset(provider, members(range(40)), schema=SCHEMA)


def stored_people():
    """In any partition on the disk, whether or not a version names it."""
    files = default_storage.base_location.rglob("raw/**/*.parquet")
    return {person for file in files for person in pq.read_table(file).column(0).to_pylist()}


def lingers(text):
    rows, _ = everything_stored()
    files = [path for path in default_storage.base_location.rglob("*") if path.is_file()]
    return text in stored_people() or text in str(rows) or any(text.encode() in path.read_bytes() for path in files)


def run_once(task):
    make.run_once(Job.objects.get(task=task))


def test_people_leave_every_version_and_earlier_upload_and_their_ids_do_not_linger(provider, dataset):
    services.add_version(provider, dataset, members([7, 77]), "append")
    asked = erasure.erase_people(provider, dataset, [" who-7 ", "who-77", "who-77", "", "no-one"])
    services.add_version(provider, dataset, members([88]), "append")
    assert lingers("who-77")
    make.run_jobs()
    asked.refresh_from_db()
    assert (asked.status, asked.people_listed, asked.people_found) == ("done", 3, 2)
    assert stored_people() == {f"who-{n}" for n in [*range(40), 88] if n != 7}
    assert not any(map(lingers, ["who-77", "no-one"]))
    sizes = [pq.read_table(default_storage.path(each.partitions[0])).num_rows for each in dataset.versions.all()]
    assert sizes == [80, 78, 78]


def test_nothing_that_a_buyer_or_an_admin_sees_changes(provider, dataset, buyer, admin):
    fidelity_of(provider, make.release(buyer, dataset, **TREE))
    make.run_jobs()
    callers, path = [Api(buyer), Api(admin)], f"datasets/{dataset.pk}/"
    paths = [path + more for more in ("", "versions/", "budget/", "releases/", "erasures/")] + ["orders/", "ledgers/"]

    def seen():
        rows, _ = everything_stored()
        books = [rows[name] for name in ("Event", "Entry", "Ledger", "Dataset")]
        return books, [api.get(each).content for api in callers for each in paths]

    own = Api(provider)
    before = seen()
    ok(own.post(f"{path}erasures/", {"people": ["who-1"]}), 202)
    assert seen() == before
    make.run_jobs()
    assert seen() == before
    assert "who-1" not in stored_people()
    assert not Fidelity.objects.exists()
    for api in callers:
        problem(api.get(f"{path}erasures/"), 403)
        problem(api.post(f"{path}erase-everything/"), 403)


@pytest.mark.parametrize(
    ("module", "stage"),
    [(raw, "partitions_without"), (erasure, "_wait_for_readers"), (raw, "delete_unused_partitions")],
)
def test_a_crash_at_any_stage_is_made_good(provider, dataset, monkeypatch, module, stage):
    real = getattr(module, stage)

    def crash(*given):
        real(*given)
        monkeypatch.undo()
        raise OSError

    asked = erasure.erase_people(provider, dataset, ["who-33"])
    monkeypatch.setattr(module, stage, crash)
    make.run_jobs()
    asked.refresh_from_db()
    assert (asked.status, asked.people_found, len(stored_people())) == ("done", 1, 39)
    assert not lingers("who-33")


def test_a_running_order_keeps_its_partitions_until_it_ends(provider, dataset, buyer):
    order = make.order(buyer, dataset, **TREE)
    running = jobs.claim(Job.objects.get().pk)
    erasure.erase_people(provider, dataset, ["who-33"])
    run_once(Job.Task.ERASE)
    assert Erasure.objects.get().status == "pending"
    assert default_storage.exists(dataset.latest.partitions[0])
    work.fill(running)
    assert make.finished(order).status == "delivered"
    assert not lingers("who-33")


def test_an_order_of_another_data_set_delays_no_erasure(provider, dataset, buyer):
    make.order(buyer, make.dataset())
    jobs.claim(Job.objects.get().pk)
    erasure.erase_people(provider, dataset, ["who-33"])
    run_once(Job.Task.ERASE)
    assert Erasure.objects.get().status == "done"


def test_a_retry_replays_its_journal_even_if_no_one_is_left(provider, dataset, buyer, monkeypatch):
    order = make.order(buyer, dataset, **TREE)
    with monkeypatch.context() as patch:
        patch.setattr(work, "read_manifest", None)
        run_once(Job.Task.RELEASE)
    answers = everything_stored()[0]["Answer"]
    erasure.erase_people(provider, dataset, [f"who-{n}" for n in range(40)])
    run_once(Job.Task.ERASE)
    assert not stored_people()
    assert make.finished(order).status == "delivered"
    assert everything_stored()[0]["Answer"] == answers
    assert make.finished(make.order(buyer, dataset, 0.5, **TREE)).status == "delivered"


def test_erasing_everything_waits_for_a_paid_order_and_keeps_the_books(provider, dataset, buyer, monkeypatch):
    order, api, path = make.order(buyer, dataset, **TREE), Api(provider), f"datasets/{dataset.pk}/"
    with monkeypatch.context() as patch:
        patch.setattr(work, "read_manifest", None)
        run_once(Job.Task.RELEASE)
    ok(api.post(f"{path}erase-everything/"), 202)
    run_once(Job.Task.ERASE)
    assert len(stored_people()) == 40
    release = make.finished(order).release
    assert not stored_people()
    assert (api.read(path)["status"], api.rows(f"{path}erasures/")[0]["status"]) == ("withdrawn", "done")
    assert json.loads(Api(buyer).get(f"releases/{release.pk}/files/tree.json").getvalue())["label"] == "plan"
    problem(api.get(f"releases/{release.pk}/fidelity/"), 404)
    problem(api.post(f"{path}erasures/", {"people": ["who-1"]}), 409)
    problem(api.form(f"{path}versions/", file=members([1]), mode="append"), 409)
    assert not verify()


def test_erasing_everything_waits_for_an_order_that_began_just_before_the_withdrawal(
    provider, dataset, buyer, monkeypatch
):
    make.order(buyer, dataset, **TREE)
    # Until its worker commits, such an order looks queued, and cannot be rejected.
    monkeypatch.setattr(erasure.availability, "reject_orders_of_withdrawn", lambda: None)
    erasure.erase_everything(provider, dataset)
    run_once(Job.Task.ERASE)
    assert len(stored_people()) == 40
    make.run_jobs()
    assert not stored_people()


def test_location_records_the_predictor_and_at_last_the_towers_go(provider):
    dataset = make.dataset(provider, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers())
    gateway = Gateway.objects.create(dataset=dataset, training="trained")
    figures = dict.fromkeys(["version", "error_metres", "baseline_metres", "people_trained", "people_validated"], 1)
    Predictor.objects.create(gateway=gateway, weights=b"", **figures)
    erasure.erase_people(provider, dataset, file=make.csv_file("\ufeffreason;Caller\r\nasked;C3\r\nasked;C4\r\n"))
    make.run_jobs()
    assert stored_people() == {f"c{n}" for n in range(50)} - {"c3", "c4"}
    assert not Predictor.objects.exists()
    assert lingers("40.217")
    erasure.erase_everything(provider, dataset)
    make.run_jobs()
    left = [path.relative_to(default_storage.base_location) for path in default_storage.base_location.rglob("*")]
    assert {path.parts[0] for path in left if (default_storage.base_location / path).is_file()} == {"receipts"}
    gateway.delete()
    service = gateways.allow_service(make.admin(), "Places", "https://places.example/collections/all")
    with pytest.raises(Conflict, match="erased"):
        gateways.set_up(provider, dataset, service=service.pk)


def test_a_bare_list_is_read_by_the_schemas_rules_and_a_bad_one_changes_nothing(provider):
    schema = SCHEMA | {"fields": [{"name": "member", "type": "integer"}, *make.SCHEMA["fields"]]}
    dataset = make.dataset(provider, make.csv_file("member,age,plan\n7,30,plus\n8,30,plus\n9,30,plus\n"), schema=schema)
    api, path = Api(provider), f"datasets/{dataset.pk}/erasures/"
    before = everything_stored()
    for text in ("id,age\n7,30\n", "member\n", "\n\n", "7, 8\n", "\0\1"):
        assert problem(api.form(path, file=make.csv_file(text)), 400)["field"] == "file"
    assert problem(api.post(path, {"people": []}), 400)["field"] == "people"
    assert everything_stored()[1] == before[1]
    ok(api.form(path, file=make.csv_file("\ufeff007\r\n\r\n8.0\r\n")), 202)
    ok(api.form(path, file=make.csv_file("70")), 202)
    make.run_jobs()
    assert stored_people() == {"9"}
    nameless = make.dataset(provider)
    assert (
        "no person column" in problem(api.post(f"datasets/{nameless.pk}/erasures/", {"people": ["1"]}), 409)["detail"]
    )


def test_the_sweeper_deletes_a_list_that_a_crash_left_and_no_other(provider, dataset, monkeypatch):
    erasure.erase_people(provider, dataset, ["kept-for-now"])
    with monkeypatch.context() as killed:
        killed.setattr(erasure, "_queue", Mock(side_effect=SystemExit))
        killed.setattr(tentative, "_delete", Mock())
        with pytest.raises(SystemExit):
            erasure.erase_people(provider, dataset, ["left-behind"])
    assert lingers("left-behind")
    tentative.delete_abandoned_files()
    assert lingers("kept-for-now")
    assert not lingers("left-behind")


def notes_after_erasing(provider, dataset, people):
    erasure.erase_people(provider, dataset, people)
    make.run_jobs()
    return list(dataset.uploads.values_list("notes", "error"))


def test_an_erasure_that_finds_nobody_keeps_the_notes_but_for_the_ids_in_them(provider, dataset):
    services.add_version(
        provider, dataset, make.csv_file("member,age,plan\nA,who-99,plus\nB,30,plus\n"), "append", accept=True
    )
    services.add_version(provider, dataset, make.csv_file("member,age,plan\nC,old,plus\nD,old,plus\n"), "append")
    make.run_jobs()
    before = list(dataset.uploads.values_list("notes", "error"))
    assert all(text in str(before) for text in ("Read 80 rows", '"who-99"', '"old"'))
    before = [(notes, error.replace('"old" at line 2', "[erased]")) for notes, error in before]  # no stored row has it
    assert notes_after_erasing(provider, dataset, ["no-one", "80", "who"]) == before
    assert str(notes_after_erasing(provider, dataset, ["who-99"])) == str(before).replace('"who-99"', "[erased]")
    assert notes_after_erasing(provider, dataset, ["who-1"]) == [([], "")] * 3


def test_a_person_whose_records_were_all_dropped_leaves_the_notes_too(provider):
    file = make.csv_file(call_records.records().read().decode() + "Gone,2019-07-08 09:10:11,T1\n")
    dataset = make.dataset(provider, file, schema=call_records.SCHEMA, towers=call_records.towers())
    assert lingers("2019-07-08")
    [(notes, _)] = notes_after_erasing(provider, dataset, ["Gone"])
    assert "Dropped 1 record outside the period, such as [erased]." in notes
    assert not lingers("2019-07-08")
