"""Which job a worker with two slots starts next, and which one makes room."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models import F

from marketplace.accounts.models import Organisation
from marketplace.jobs import presence, turns
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job, Worker

A, B, C, D = (uuid4() for _ in range(4))


@pytest.fixture(autouse=True)
def _worker(db):
    presence.beat("one", Worker.Pool.JOBS, slots=2)


def queue(*parties, task=Job.Task.RELEASE):
    return [Job.objects.create(task=task, subject=uuid4(), party=party) for party in parties]


def start_all(worker="one"):
    return list(iter(lambda: turns.take(worker), None))


def outstay():
    Job.objects.update(started_at=F("started_at") - turns.SHORT - timedelta(seconds=1))


def giving_way(running):
    return [job for job in running if turns.give_way(job)]


def test_one_buyers_slow_orders_leave_room_for_anothers_order_and_for_an_erasure():
    queue(A, A, A)
    running = start_all()
    outstay()
    assert giving_way(running) == running[2:]
    assert start_all() == []
    small, erasure = *queue(B), *queue(C, task=Job.Task.ERASE)
    assert start_all() == [erasure, small]


def test_a_third_job_of_one_party_gives_way_at_once_and_is_not_held_to_be_slow():
    queue(A, A, A, A)
    running = start_all()
    assert (len(running), giving_way(running)) == (3, [])
    small = queue(B)
    assert giving_way(running) == running[2:]
    assert start_all() == small
    running[2].refresh_from_db()
    assert (running[2].tries, running[2].is_slow) == (0, False)


def test_the_party_with_most_jobs_makes_room_and_keeps_its_oldest():
    queue(A, A)
    running = start_all()
    queue(B)
    running += start_all()
    outstay()
    assert giving_way(running) == []
    small = queue(C)
    assert giving_way(running) == [running[1]]
    assert start_all() == small


def test_slow_work_of_many_parties_leaves_room_and_still_gets_a_slot():
    queue(A, B, C)
    running = start_all()
    small = queue(D)
    assert giving_way(running) == []
    outstay()
    assert giving_way(running) == running[2:]
    assert start_all() == small
    queue(A, A)
    Job.objects.filter(party__in=[B, D]).delete()
    assert turns.take("one") == running[2]


def test_parties_take_turns_however_many_jobs_one_has_queued():
    queue(A, A, A, A, B, B, C)
    order = []
    while job := turns.take("one"):
        order.append(job.party)
        job.delete()
    assert order == [A, B, C, A, B, A, A]


def test_erasures_cannot_take_the_room_for_short_work():
    queue(A, A)
    start_all()
    queue(B, C, task=Job.Task.ERASE)
    small = queue(D)
    assert [job.task for job in start_all()] == [Job.Task.ERASE, small[0].task]


def test_all_buyers_of_a_peer_have_one_share():
    peer = uuid4()
    for _ in range(2):
        jobs.enqueue(Job.Task.RELEASE, uuid4(), Organisation(peer_id=peer))
    assert set(Job.objects.values_list("party", flat=True)) == {peer}


def test_a_worker_that_leaves_hands_back_its_own_jobs_and_can_write_no_more():
    presence.beat("two", Worker.Pool.JOBS, slots=2)
    queue(A, B)
    mine, theirs = turns.take("one"), turns.take("two")
    presence.leave("one")
    assert (jobs.renew(mine), jobs.renew(theirs), turns.take("one")) == (False, True, None)
    assert turns.take("two").tries == 1


def test_a_stream_of_short_jobs_does_not_keep_a_slow_one_out():
    queue(*[A] * 10)
    running, slow = start_all(), queue(B)
    Job.objects.filter(party=B).update(is_slow=True)
    running[0].delete()
    assert start_all() == slow


def test_a_slow_job_that_has_waited_for_its_slot_keeps_it():
    queue(A, B, C)
    Job.objects.filter(party=C).update(is_slow=True)
    running = start_all()
    outstay()
    queue(D)
    assert [job.party for job in giving_way(running)] == [B]
