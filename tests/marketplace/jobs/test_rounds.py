"""The reducer and the mappers in one process, with the test as the broker."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from marketplace.datasets import raw
from marketplace.datasets.work import map_partition
from marketplace.jobs import broker, mapreduce
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job, MapTask
from mechanisms.privacy.queries import HeadCount
from tests.support import factories as make

PEOPLE, PARTITIONS = 300, 3


@pytest.fixture
def head_count(db, monkeypatch, settings, tmp_path):
    """Counts people exactly, with `deliver` in the broker's place."""
    settings.MEDIA_ROOT = tmp_path
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", PEOPLE // PARTITIONS)
    dataset = make.dataset()
    job = jobs.claim(Job.objects.create(task=Job.Task.RELEASE, subject=dataset.pk, party=dataset.provider_id).pk)
    monkeypatch.setattr(broker, "is_redis", lambda: True)
    monkeypatch.setattr(broker, "map_queue_is_empty", lambda: True)
    monkeypatch.setattr(mapreduce, "RESEND_SECONDS", 0)

    def count(deliver):
        monkeypatch.setattr(broker, "send", lambda task, task_id: deliver(task_id))
        mapper = raw.mapper(dataset.schema, dataset.latest.partitions, job, dataset.listing_charge)
        return mapper.sums([HeadCount()])[0]

    return count


def stored():
    return [path for path in Path(default_storage.path("partials")).rglob("*") if path.is_file()]


def count_with_duplicates(head_count, monkeypatch):
    monkeypatch.setattr(mapreduce, "claim", lambda task: True)  # as when a slow mapper's lease lapses
    return head_count(lambda task_id: [map_partition(task_id) for _ in range(2)])


def test_a_duplicate_delivery_counts_once(head_count, monkeypatch):
    assert count_with_duplicates(head_count, monkeypatch) == PEOPLE
    assert (stored(), MapTask.objects.count()) == ([], 0)


def test_a_reducer_that_takes_every_partial_counts_a_duplicate_twice(head_count, monkeypatch):
    accept, gather, partials = mapreduce.accept, mapreduce.gather, []

    def accept_all(task, key):
        partials.append(Path(default_storage.path(key)).read_bytes())
        return accept(task, key)

    monkeypatch.setattr(mapreduce, "accept", accept_all)
    monkeypatch.setattr(mapreduce, "gather", lambda *given, **named: list(gather(*given, **named)) and partials)
    assert count_with_duplicates(head_count, monkeypatch) == 2 * PEOPLE


def test_a_lost_task_is_sent_again_and_its_half_written_partial_never_counts(head_count):
    lost = set()

    def deliver(task_id):
        if task_id in lost:
            return map_partition(task_id)
        lost.add(task_id)
        task = MapTask.objects.get(pk=task_id)
        default_storage.save(f"{task.folder}/{task.partition}-cut", ContentFile(b"PK"))

    assert (head_count(deliver), stored()) == (PEOPLE, [])


def test_a_busy_queue_is_not_flooded_and_the_reducer_stands_in(head_count, monkeypatch):
    monkeypatch.setattr(broker, "map_queue_is_empty", lambda: False)
    monkeypatch.setattr(mapreduce, "STAND_IN_SECONDS", 0.3)
    assert head_count(deliver := Mock()) == PEOPLE
    assert (deliver.call_count, stored()) == (PARTITIONS, [])


def test_a_mapper_refuses_the_work_of_an_attempt_that_was_taken_over(head_count, monkeypatch):
    monkeypatch.setattr(raw, "map_partition", read := Mock())

    def deliver(task_id):
        Job.objects.update(attempt=2)
        map_partition(task_id)

    with pytest.raises(jobs.LeaseLost):
        head_count(deliver)
    read.assert_not_called()


def test_a_failing_partition_ends_the_round_and_logs_no_value(head_count, monkeypatch, caplog):
    value = "a raw value"
    monkeypatch.setattr(raw, "map_partition", Mock(side_effect=ValueError(value)))
    monkeypatch.setattr(mapreduce, "LEASE", replace(mapreduce.LEASE, length=timedelta()))
    with pytest.raises(mapreduce.RoundFailed):
        head_count(map_partition)
    assert "ValueError" in caplog.text
    assert value not in caplog.text


def test_the_sweeper_deletes_what_a_crash_leaves_and_spares_a_live_round(head_count, monkeypatch):
    monkeypatch.setattr(mapreduce, "_discard", Mock())
    head_count(map_partition)
    monkeypatch.setattr(mapreduce, "_discard", mapreduce.storage.delete_folder)
    mapreduce.delete_abandoned_partials()
    assert len(stored()) == PARTITIONS + 1
    Job.objects.all().delete()
    mapreduce.delete_abandoned_partials()
    assert stored() == []


@pytest.mark.parametrize(("partitions", "each"), [(8, 0.05), (50, 0.05), (50, 0.5)])
def test_a_reducer_looks_seldom_and_still_sees_the_end_soon(partitions, each):
    now, looks = 0, 0
    while left := partitions - min(int(now / each), partitions):
        now, looks = now + mapreduce._pause(now, partitions - left, left), looks + 1
    assert now - partitions * each < each / 3
    assert looks < 40 + 4 * now
