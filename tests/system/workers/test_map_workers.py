"""Real map workers on Redis. This process is the reducer, so that it alone holds the fixed noise."""

import json
import os
import subprocess
import sys
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit
from uuid import UUID

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from redis import Redis

from marketplace.jobs import broker
from marketplace.jobs.models import MapTask
from marketplace.ledger.models import Entry
from marketplace.orders.models import Stage
from tests.support import factories as make
from tests.support.machine import need
from tests.support.noise_sources import SeededNoise

pytestmark = pytest.mark.django_db(transaction=True)


class Pool:
    def __init__(self, url, settings):
        self.url, self.settings, self.workers = url, settings, []
        self.redis = Redis.from_url(url)

    def connect(self):
        self.settings.STOA_BROKER_URL = self.url
        broker._sender.cache_clear()

    def add_worker(self):
        name = connection.settings_dict["NAME"]
        server = os.environ.get("STOA_TEST_DATABASE_URL")
        database = urlsplit(server)._replace(path=name).geturl() if server else f"sqlite:///{name}"
        environment = os.environ | {"STOA_BROKER_URL": self.url, "STOA_DATABASE_URL": database}
        command = [Path(sys.executable).with_name("stoa"), "worker", "--pool=map", "--concurrency=1"]
        self.workers.append(subprocess.Popen(command, env=environment))

    def listening(self):
        number = urlsplit(self.url).path[1:]
        return sum(client["db"] == number and client["cmd"] == "brpop" for client in self.redis.client_list())


@pytest.fixture
def pool(settings, monkeypatch):
    server = need(os.environ.get("STOA_TEST_REDIS_URL"), "Redis at STOA_TEST_REDIS_URL")
    number = 15 - int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    pool = Pool(urlsplit(server)._replace(path=str(number)).geturl(), settings)
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 100)
    monkeypatch.setattr("mechanisms.privacy.curator.ExactNoise", SeededNoise)
    monkeypatch.setattr("marketplace.datasets.raw.map_partition", None)  # the reducer must not stand in
    yield pool
    for worker in pool.workers:
        worker.kill()
        worker.wait()
    pool.redis.flushdb()
    broker._sender.cache_clear()


def made(dataset, product, options):
    """The bytes of a release and its charges, for a new buyer."""
    buyer = make.buyer()
    order = make.order(buyer, dataset, product=product, options=options, fresh=True)
    Stage.objects.filter(hold=order.budget_hold).update(seed=1)
    assert make.finished(order).status == "delivered"
    files = order.release.files.exclude(name="release.json")
    charges = Entry.objects.filter(kind="charge", buyer=buyer.organisation)
    assert not [path for path in Path(default_storage.path("partials")).rglob("*") if path.is_file()]
    return {file.name: Path(default_storage.path(file.key)).read_bytes() for file in files}, [c.units for c in charges]


def clusters(dataset):
    return made(dataset, "clusters", {"k": 2})


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_threads_one_worker_and_two_give_the_same_bytes(pool):
    dataset = make.dataset()
    on_threads = clusters(dataset)
    pool.connect()
    for workers in (1, 2):
        pool.add_worker()
        until(lambda workers=workers: pool.listening() == workers)
        assert clusters(dataset) == on_threads
    assert make.dataset().people == dataset.people


def test_statistics_and_a_regression_are_the_same_on_a_worker_as_on_threads(pool):
    dataset = make.dataset()
    orders = {"statistics": {"by": "plan", "measures": "rows,mean:age,median:age"}, "regression": {"label": "plan"}}
    on_threads = [made(dataset, *order) for order in orders.items()]
    pool.connect()
    pool.add_worker()
    until(pool.listening)
    assert [made(dataset, *order) for order in orders.items()] == on_threads


def test_messages_carry_only_ids_and_killing_a_mapper_changes_neither_result_nor_charge(pool):
    dataset = make.dataset()
    on_threads = clusters(dataset)
    pool.connect()
    # A pipe in a partition's place holds the mapper in the middle of its task.
    partition = Path(default_storage.path(dataset.latest.partitions[1]))
    aside = partition.rename(partition.with_suffix(".aside"))
    os.mkfifo(partition)

    def kill_mid_round():
        until(lambda: pool.redis.llen(broker.MAP_QUEUE) == 3)
        messages = pool.redis.lrange(broker.MAP_QUEUE, 0, -1)
        pool.add_worker()
        until(MapTask.objects.filter(partition=1, tries=1).exists)
        pool.workers[0].kill()
        pool.workers[0].wait()
        aside.replace(partition)
        pool.add_worker()
        connection.close()
        return messages

    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_mid_round)
        assert clusters(dataset) == on_threads
    for message in killing.result():
        (task_id,), keywords, _ = json.loads(b64decode(json.loads(message)["body"]))
        assert (str(UUID(task_id)), keywords) == (task_id, {})
    keys = [key.decode() for key in pool.redis.scan_iter()]
    assert [key for key in keys if not key.startswith(("_kombu.binding", "unacked", "map")) and key != "celery"] == []
