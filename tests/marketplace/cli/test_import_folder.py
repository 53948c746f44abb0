"""A folder is imported in steps, which outlast a crash and are shared with the map workers."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage

from marketplace.cli import following, stoa
from marketplace.cli.opening import source_at
from marketplace.datasets import raw, work
from marketplace.datasets.crew import Workers
from marketplace.datasets.models import Dataset, Upload
from marketplace.jobs import broker, mapreduce, milestones, presence
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job, MapTask, Milestone, Worker
from mechanisms.ingest.locations import piles
from mechanisms.ingest.partitioning import AnotherReleaseOfDuckDB, ingest, take_step
from mechanisms.ingest.steps import Step
from mechanisms.ingest.tables.buckets import BUCKETS, buckets_of
from mechanisms.schema.model import Schema
from tests.support import factories
from tests.support.call_folders import CALLS, calls, write_calls

pytestmark = pytest.mark.django_db(transaction=True)
RECORDS, FILES = 600, 6


class Crash(BaseException):
    pass


@pytest.fixture
def folder(tmp_path, monkeypatch, settings):
    settings.MEDIA_ROOT = tmp_path / "media"
    monkeypatch.setattr("marketplace.cli.import_file.set_up_django", lambda: None)
    monkeypatch.setattr("mechanisms.ingest.steps.BYTES_A_PART", 6_000)
    folder = write_calls(tmp_path / "calls", calls(RECORDS), FILES)
    (folder / "calls.json").write_text(json.dumps(CALLS.to_dict()))
    return folder


@pytest.fixture
def taken(monkeypatch):
    """The steps that were finished. One for which `fault` is true crashes."""
    take, seen = Workers.take, SimpleNamespace(steps=[], fault=lambda step: False)

    def take_watched(crew, step, work, threads):
        def watched(*given):
            account = work(*given)
            if seen.fault(step):
                raise Crash
            seen.steps.append((step.work, step.first))
            return account

        take(crew, step, watched, threads)

    monkeypatch.setattr(Workers, "take", take_watched)
    return seen


@pytest.fixture
def map_workers(monkeypatch):
    """Each task is delivered twice, at once."""
    sent = []

    def deliver(task, *ids):
        if task == broker.MAP_TASK:
            sent.append(MapTask.objects.get(pk=ids[0]).charge_id)
            work.map_partition(*ids)
            work.map_partition(*ids)

    presence.beat("mapper", Worker.Pool.MAP)
    monkeypatch.setattr(broker, "is_redis", lambda: True)
    monkeypatch.setattr(broker, "send", deliver)
    monkeypatch.setattr(mapreduce, "claim", lambda task: True)
    return sent


def run(folder, user, *options):
    given = options if "--dataset" in options else ("--title=Calls", "--epsilon-cap=4", *options)
    schema = [] if "--dataset" in options else [f"--schema={folder / 'calls.json'}"]
    return CliRunner().invoke(stoa, ["import", str(folder), "--provider", user.username, *schema, *given])


def crash():
    job = jobs.claim(Job.objects.get().pk)
    with pytest.raises(Crash):
        work.list_dataset(job)
    Job.objects.update(leased_until=None)
    return job


def records_listed():
    dataset = Dataset.objects.get()
    assert dataset.status == "listed", dataset.uploads.get().error
    rows = [row for key in dataset.latest.partitions for row in pq.read_table(default_storage.path(key)).to_pylist()]
    assert len({tuple(row.values()) for row in rows}) == len(rows)
    return len(rows)


def left_over():
    folders = (Path(default_storage.path(name)) for name in ("uploads", "partials"))
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()] + [*Milestone.objects.all()]


def test_a_folder_is_listed_with_no_copy_and_may_be_deleted_at_once(folder, provider):
    result = run(folder, provider)
    assert f"folder of {FILES} files" in result.stderr
    assert "more disk space" in result.stderr
    assert {path.stat().st_nlink for path in folder.glob("*.csv")} == {2}
    shutil.rmtree(folder)
    factories.run_jobs()
    assert (records_listed(), left_over()) == (RECORDS, [])
    stored = [Path(default_storage.path(key)) for key in Dataset.objects.get().latest.partitions]
    assert {(path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) for path in stored} == {(0o600, 0o700)}


def test_a_folder_is_appended_as_a_version(folder, provider, tmp_path):
    dataset = run(folder, provider).stdout.strip()
    factories.run_jobs()
    more = write_calls(tmp_path / "more", calls(2 * RECORDS)[RECORDS:], FILES)
    assert run(more, provider, "--dataset", dataset, "--mode=append", "--accept").exit_code == 0
    factories.run_jobs()
    assert (records_listed(), left_over()) == (2 * RECORDS, [])


@pytest.mark.parametrize("last", [("read", 4), ("sort", 3)])
def test_after_a_crash_no_finished_step_is_taken_again(folder, provider, taken, last):
    run(folder, provider)
    taken.fault = lambda step: (step.work, step.first) == last
    crash()
    taken.fault, before = lambda step: False, len(taken.steps)
    factories.run_jobs()
    assert 3 <= before < len(taken.steps) == len(set(taken.steps))
    assert (records_listed(), left_over()) == (RECORDS, [])


@pytest.mark.parametrize("shared", [False, True])
def test_a_table_in_steps_is_stored_and_told_of_as_if_read_at_once(folder, provider, taken, request, tmp_path, shared):
    table = {key: value for key, value in CALLS.to_dict().items() if key != "mobility"}
    table["privacy"] |= {"maxRowsPerPerson": 12}
    (folder / "calls.json").write_text(json.dumps(table))
    for name, misshapen in {"calls-02.csv": "2,3\n", "calls-04.csv": ""}.items():
        with (folder / name).open("a") as file:
            file.write("1,never,43,-74\n,2024-04-01T00:00Z,41,-74\n" + misshapen)
    at_once = ingest(source_at(folder, None, None, folder / "calls.json"), Schema.parse(table), tmp_path / "out")
    run(folder, provider)
    if shared:
        request.getfixturevalue("map_workers")
    else:
        taken.fault = lambda step: step.first == 4
        crash()
        taken.fault = lambda step: False
    factories.run_jobs()
    assert sorted(taken.steps) == [("read", number) for number in range(FILES)]
    [stored] = Dataset.objects.get().latest.partitions
    assert pq.read_table(default_storage.path(stored)) == pq.read_table(*at_once.partitions)
    assert Upload.objects.get().notes == at_once.notes
    assert any('"never" at line 102 of "calls-02.csv"' in note for note in at_once.notes)
    assert left_over() == []


def test_without_milestones_a_crash_would_repeat_steps(folder, provider, taken):
    run(folder, provider)
    taken.fault = lambda step: step.work == "sort"
    crash()
    Milestone.objects.all().delete()
    taken.fault = lambda step: False
    factories.run_jobs()
    assert len(taken.steps) > len(set(taken.steps))


@pytest.mark.parametrize("is_noticed", [True, False])
def test_an_upgrade_that_changes_the_hash_splits_nobody_if_noticed(folder, provider, taken, monkeypatch, is_noticed):
    run(folder, provider)
    taken.fault = lambda step: (step.work, step.first) == ("read", 4)
    crash()
    taken.fault = lambda step: False
    monkeypatch.setattr(piles, "buckets_of", lambda *given: BUCKETS - 1 - buckets_of(*given))
    if is_noticed:
        monkeypatch.setattr(duckdb, "__version__", "99")
    factories.run_jobs()
    assert records_listed() == RECORDS
    stored = (pq.read_table(default_storage.path(key)) for key in Dataset.objects.get().latest.partitions)
    people = [person for table in stored for person in table["phone"].unique().to_pylist()]
    assert (len(people) == len(set(people))) is is_noticed


def test_a_map_worker_with_another_duckdb_takes_no_step(folder, tmp_path):
    step = Step(work="read", rules=CALLS.to_dict(), first=0, count=1, piles=2, hashed_by="99")
    with pytest.raises(AnotherReleaseOfDuckDB):
        take_step(step, source_at(folder, None, None, folder / "calls.json"), None, open, tmp_path)


def test_steps_whose_files_a_restore_has_lost_are_taken_again(folder, provider, taken):
    run(folder, provider)
    taken.fault = lambda step: step.work == "sort"
    crash()
    next(Path(default_storage.path("uploads")).rglob("pile-0")).unlink()
    taken.fault = lambda step: False
    with pytest.raises(FileNotFoundError):
        work.list_dataset(jobs.claim(Job.objects.get().pk))
    Job.objects.update(leased_until=None)
    factories.run_jobs()
    assert (records_listed(), left_over()) == (RECORDS, [])


def test_a_worker_that_was_taken_over_keeps_no_step(folder, provider):
    run(folder, provider)
    old = jobs.claim(Job.objects.get().pk)
    Job.objects.update(attempt=old.attempt + 1)
    with pytest.raises(jobs.LeaseLost):
        milestones.reach(old, "late", "late", lambda into: default_storage.save(f"{into}/rows", factories.csv_file()))
    assert not Milestone.objects.exists()
    assert not [path for path in Path(default_storage.path("late")).rglob("*") if path.is_file()]


def test_the_steps_of_a_failed_listing_are_swept(folder, provider):
    for path in folder.glob("*.csv"):
        path.write_text(path.read_text().replace("2024-04", "2023-04"))
    run(folder, provider)
    factories.run_jobs()
    assert "lies in the period" in Upload.objects.get().error
    work.delete_used_files()
    assert len(left_over()) == FILES + 1  # the folder stays, for another schema


def test_map_workers_share_the_steps_and_a_duplicate_counts_once(folder, provider, taken, map_workers):
    run(folder, provider)
    factories.run_jobs()
    assert map_workers.count(None) == len(taken.steps) == len(set(taken.steps)) > FILES
    assert (records_listed(), left_over()) == (RECORDS, [])


def test_a_map_worker_s_refusal_reaches_the_provider_and_spares_the_other_steps(folder, provider, taken, map_workers):
    (folder / "calls-01.csv").write_text("phone,time\n" + "1,2024-04-01T00:00Z\n" * 200)
    run(folder, provider)
    factories.run_jobs()
    assert 'In "calls-01.csv": The file has no column "lat"' in Upload.objects.get().error
    assert taken.steps == [("read", 0)]


def test_a_task_with_no_charge_never_answers_a_query(folder, provider, map_workers, monkeypatch):
    monkeypatch.setattr(raw, "map_partition", lambda *asked: pytest.fail("A query was answered unpaid."))
    monkeypatch.setattr(raw, "take_step", lambda *asked: b"a step")
    run(folder, provider)
    mapreduce.share(jobs.claim(Job.objects.get().pk), b"{}", 2, raw.take_step, lambda done: None)
    assert map_workers == [None, None]


def test_too_little_disk_is_refused_before_anything_is_stored(folder, provider, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5_000))
    result = run(folder, provider)
    assert (result.exit_code, Dataset.objects.count()) == (1, 0)
    assert "of disk space" in result.stderr


def test_a_disk_that_has_filled_since_fails_the_listing_before_any_charge(folder, provider, monkeypatch, taken):
    run(folder, provider)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5_000))
    factories.run_jobs()
    assert "of disk space" in Upload.objects.get().error
    assert (taken.steps, Dataset.objects.get().listing_charge) == ([], None)


@pytest.mark.parametrize(("year", "code", "said"), [("2024", 0, "Kept 600 records"), ("2023", 1, "in the period")])
def test_wait_ends_as_the_workers_do(folder, provider, monkeypatch, year, code, said):
    for path in folder.glob("*.csv"):
        path.write_text(path.read_text().replace("2024-04", f"{year}-04"))
    monkeypatch.setattr("marketplace.cli.following.time", SimpleNamespace(sleep=lambda _: factories.run_jobs()))
    result = run(folder, provider, "--wait")
    assert result.exit_code == code
    assert "Waiting for a worker" in result.stderr
    assert said in result.stderr


def test_a_remedy_is_given_as_the_command_s_options():
    said = (
        "Extend the period with period_end=2025-01-31. Add the others with only_new=true, or use mode=replace. "
        "Send a remedy or accept=true to uploads/1/resume/, or use the portal."
    )
    assert following.with_flags(said) == (
        "Extend the period with --period-end 2025-01-31. Add the others with --only-new, or use --mode replace. "
        "Import it again with a remedy or with --accept, or use the portal."
    )
