import os
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from errno import ENOSPC
from subprocess import PIPE
from unittest.mock import Mock

import pytest
from django.core.files.storage import FileSystemStorage
from django.db import OperationalError
from django.utils import timezone

from marketplace.billing import services as billing
from marketplace.datasets import listings as dataset_listings
from marketplace.jobs import broker, deaths, presence, turns
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job, Worker
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Answer, Entry
from marketplace.operations.verification import verify
from marketplace.orders import work
from marketplace.orders.kinds import new as new_kind
from marketplace.orders.models import Release
from mechanisms.privacy import journal
from tests.support import factories as make
from workers import bell, tasks


def outlive_leases():
    past = timezone.now() - timedelta(minutes=1)
    Job.objects.update(leased_until=past)


def test_a_retry_replays_the_journal_and_makes_the_same_files(buyer, monkeypatch):
    order, real, made = make.order(buyer, make.dataset()), new_kind.release_stages, []

    def crash_once(*arguments, **named):
        real(*arguments, **named)
        made.append(((arguments[-2] / "data.csv").read_bytes(), Answer.objects.count()))
        if len(made) == 1:
            raise OSError

    monkeypatch.setattr(new_kind, "release_stages", crash_once)
    assert make.finished(order).status == "delivered"
    assert made[0] == made[1]
    assert Entry.objects.filter(kind="charge", buyer=buyer.organisation).count() == 1


def test_a_retried_listing_is_charged_once(db, monkeypatch):
    real, listings = dataset_listings.count_people, []

    def crash_once(*arguments, **named):
        assert Entry.objects.filter(kind="charge").count() == 1
        listings.append(real(*arguments, **named))
        return listings[1]

    monkeypatch.setattr(dataset_listings, "count_people", crash_once)
    assert make.dataset().people == listings[0].people == listings[1].people


def test_a_retried_search_for_domains_is_charged_once(db, monkeypatch):
    real, listings = dataset_listings.describe, []

    def crash_once(*arguments):
        listings.append(real(*arguments))
        return listings[1]

    monkeypatch.setattr(dataset_listings, "describe", crash_once)
    made = make.dataset(file=make.csv_file(rows=2000), schema={"fields": [{"name": "age", "type": "integer"}]})
    assert made.schema.limits("age") == listings[0].schema.limits("age") == listings[1].schema.limits("age")
    assert Entry.objects.filter(kind="charge").count() == 2


def test_a_failure_returns_money_but_not_budget_and_logs_no_value(buyer, monkeypatch, caplog):
    order, value = make.order(buyer, make.dataset()), "a raw value"
    monkeypatch.setattr(new_kind, "release_stages", failing := Mock(side_effect=ValueError(value)))
    assert (make.finished(order).status, order.reason, failing.call_count) == ("failed", "", jobs.MAX_ATTEMPTS)
    assert (order.budget_hold.settlement.kind, billing.wallet_of(buyer.organisation).available) == ("charge", 10_000)
    assert "ValueError" in caplog.text
    assert value not in caplog.text
    assert verify() == []


def test_a_worker_that_was_taken_over_cannot_publish(buyer, monkeypatch):
    order, real = make.order(buyer, make.dataset()), new_kind.release_stages
    job_id = Job.objects.get().pk
    slow = jobs.claim(job_id)
    assert jobs.claim(job_id) is None

    def be_taken_over(*arguments, **named):
        real(*arguments, **named)
        monkeypatch.undo()
        outlive_leases()
        jobs.attempt(jobs.claim(job_id), work.fill, work.fail)

    monkeypatch.setattr(new_kind, "release_stages", be_taken_over)
    with pytest.raises(jobs.LeaseLost):
        work.fill(slow)
    assert (make.finished(order).status, Release.objects.count(), verify()) == ("delivered", 1, [])


def test_a_job_is_free_as_soon_as_its_process_dies_and_not_before(buyer):
    make.order(buyer, make.dataset())
    job, freed = jobs.claim(Job.objects.get().pk), []
    script = f"""
import django, types; django.setup()
from marketplace.jobs.deaths import showing_life
with showing_life(types.SimpleNamespace(pk="{job.pk}", attempt={job.attempt})):
    input("working\\n")
"""
    settings = os.environ | {"DJANGO_SETTINGS_MODULE": "marketplace.settings"}
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, env=settings) as process:
        assert process.stdout.readline() == b"working\n"
        for _ in ("alive", "dead"):
            deaths.free_jobs_of_the_dead()
            freed.append(jobs.due().exists())
            process.kill()
            process.wait()
    assert freed == [False, True]
    with pytest.raises(jobs.LeaseLost):  # had it been alive after all
        work.fill(job)
    assert jobs.claim(job.pk).tries == 2


def test_an_earlier_attempts_death_takes_nothing_from_the_next(buyer, settings):
    make.order(buyer, make.dataset())
    first = jobs.claim(Job.objects.get().pk)
    outlive_leases()
    second = jobs.claim(first.pk)
    (folder := settings.STOA_HOME / "attempts" / f"{first.pk}_{first.attempt}").mkdir()
    deaths.free_jobs_of_the_dead()
    assert (folder.exists(), jobs.renew(second)) == (False, True)


def test_a_job_that_keeps_killing_its_worker_is_given_up(buyer):
    order = make.order(buyer, make.dataset())
    job_id = Job.objects.get().pk
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        with suppress(SystemExit):
            jobs.attempt(jobs.claim(job_id), Mock(side_effect=SystemExit), work.fail)
        outlive_leases()
    assert (make.finished(order).status, order.budget_hold.settlement.kind, verify()) == ("failed", "free", [])


def test_a_broker_that_is_down_fails_no_request(buyer, monkeypatch, django_capture_on_commit_callbacks):
    dataset = make.dataset()
    monkeypatch.setattr(broker, "send", send := Mock(side_effect=ConnectionError))
    with django_capture_on_commit_callbacks(execute=True):
        make.order(buyer, dataset)
    monkeypatch.setenv("STOA_WORKER_NAME", "one")
    presence.beat("one", Worker.Pool.JOBS, slots=1)
    send.assert_called_once_with("stoa.work")
    tasks.call_another_process()
    assert bell.answer(within=0)
    turns.take("one")
    tasks.call_another_process()
    assert not bell.answer(within=0)


@pytest.mark.parametrize(
    ("error", "is_writable", "hours", "ending"),
    [
        (OSError(ENOSPC, "No space"), True, 1, "delivered"),
        (ConnectionError(), False, 1, "delivered"),
        (OperationalError(), True, 1, "delivered"),
        (ConnectionError(), True, 1, "failed"),
        (OSError(ENOSPC, "No space"), False, 25, "failed"),
    ],
)
def test_for_a_day_the_nodes_own_faults_use_no_attempt(buyer, monkeypatch, error, is_writable, hours, ending):
    order = make.order(buyer, make.dataset(), product="clusters")
    job_id = Job.objects.get().pk
    Job.objects.update(created_at=timezone.now() - timedelta(hours=hours))
    with monkeypatch.context() as patch:
        patch.setattr(new_kind, "release_stages", Mock(side_effect=error))
        if not is_writable:
            patch.setattr(FileSystemStorage, "_save", Mock(side_effect=error))
        for _ in range(jobs.MAX_ATTEMPTS + 1):
            if job := jobs.claim(job_id):
                jobs.attempt(job, work.fill, work.fail)
    assert (make.finished(order).status, verify()) == (ending, [])


def test_of_two_draws_at_one_step_both_workers_get_the_first(db):
    charge = make.dataset().listing_charge
    given = [DatabaseJournal(charge).write(99, journal.Entry("query", [draw])).answer for draw in (1, 2)]
    assert given == [[1], [1]]


def test_a_long_queue_needs_no_more_messages_but_an_erasure_does(
    buyer, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(broker, "send", send := Mock())
    monkeypatch.setattr(jobs, "_LONG_QUEUE", 2)

    def is_announced(task):
        send.reset_mock()
        with django_capture_on_commit_callbacks(execute=True):
            jobs.enqueue(task, buyer.pk, buyer.organisation)
        return send.called

    assert [is_announced(Job.Task.RELEASE) for _ in range(3)] == [True, True, False]
    assert is_announced(Job.Task.ERASE)
    Job.objects.update(attempt=1)
    assert is_announced(Job.Task.RELEASE)
