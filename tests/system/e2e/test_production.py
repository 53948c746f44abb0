"""The Compose file, and its commands as plain processes that share no folder."""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack
from urllib.parse import urlsplit

import boto3
import pytest
import redis

from tests.support.machine import CHECKOUT, need, postgres_database
from tests.support.stacks import ACCOUNTS
from tests.system.e2e.market import SEEDED, STOA, Market, environment, free_port, started, wait_for

COMPOSE_FILE = CHECKOUT / "docker" / "compose.yaml"
SECRETS = {
    f"STOA_{name}": uuid.uuid4().hex
    for name in ("SECRET_KEY", "DATABASE_PASSWORD", "BROKER_PASSWORD", "STORAGE_SECRET_KEY")
}
BROKER_DATABASE = "9"
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture
def compose(tmp_path):
    """`docker compose config`, on a copy that no operator's .env lies beside."""
    program = [os.environ["STOA_TEST_COMPOSE"]] if "STOA_TEST_COMPOSE" in os.environ else ["docker", "compose"]
    found = shutil.which(program[0]) and subprocess.run([*program, "version"], capture_output=True).returncode == 0
    need(found, "docker compose, or its program at STOA_TEST_COMPOSE")
    command = [*program, "--file", shutil.copy(COMPOSE_FILE, tmp_path), "config", "--format", "json"]
    return lambda **given: subprocess.run(command, env=environment(tmp_path, **given), capture_output=True, text=True)


@pytest.fixture
def postgres():
    with postgres_database() as (_, url):
        yield url


@pytest.fixture
def broker():
    shared = need(os.environ.get("STOA_TEST_REDIS_URL"), "Redis at STOA_TEST_REDIS_URL")
    url = urlsplit(shared)._replace(path=f"/{BROKER_DATABASE}").geturl()
    with redis.Redis.from_url(url) as server:
        yield url
        server.flushdb()


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    port = free_port()
    with started([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], tmp_path / "s3.log"):
        wait_for(lambda: listening(port), "the storage server")
        keys = {"aws_access_key_id": "stoa", "aws_secret_access_key": SECRETS["STOA_STORAGE_SECRET_KEY"]}
        storage = boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{port}", region_name="us-east-1", **keys)
        yield storage.create_bucket(Bucket="stoa")


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def waiting_workers(broker):
    with redis.Redis.from_url(broker) as server:
        return sum(client["cmd"] == "brpop" and client["db"] == BROKER_DATABASE for client in server.client_list())


def services_of(config):
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


def test_only_the_web_port_is_published_and_workers_scale_by_a_number(compose):
    services = services_of(compose(**SECRETS, STOA_MAP_WORKERS="7", STOA_JOB_WORKERS="3"))
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("web", "127.0.0.1")]
    assert [services[name]["deploy"]["replicas"] for name in ("map", "jobs")] == [7, 3]
    assert {name for name, service in services.items() if "volumes" in service} == {"database", "storage"}


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(compose, secret):
    config = compose(**SECRETS | {secret: ""})
    assert config.returncode != 0
    assert secret in config.stderr


@pytest.mark.parametrize("missing", ["STOA_SECRET_KEY", "STOA_STORAGE_ACCESS_KEY", "STOA_STORAGE_SECRET_KEY"])
def test_a_bucket_is_refused_without_its_keys_and_a_shared_secret(tmp_path, missing):
    storage = {"STOA_STORAGE_BUCKET": "stoa", "STOA_STORAGE_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    settings = SECRETS | NO_METADATA | storage | {"STOA_STORAGE_ACCESS_KEY": "stoa", missing: ""}
    run = subprocess.run([STOA, "migrate"], env=environment(tmp_path, **settings), capture_output=True, text=True)
    assert run.returncode != 0
    assert f"needs {missing}" in run.stderr


def test_an_upload_becomes_a_release_on_workers_that_share_no_folder(tmp_path, compose, postgres, broker, bucket):
    services, port = services_of(compose(**SECRETS)), free_port()
    on_loopback = {"stoa": str(STOA), "0.0.0.0": "127.0.0.1", "8000": str(port)}
    servers = NO_METADATA | {
        "STOA_DATABASE_URL": postgres,
        "STOA_BROKER_URL": broker,
        "STOA_STORAGE_ENDPOINT": bucket.meta.client.meta.endpoint_url,
        "STOA_ROWS_A_PARTITION": "1000",
    }

    def command(name):
        return [on_loopback.get(word, word) for word in services[name]["command"]]

    def machine(name, number=0):
        home = tmp_path / f"{name}-{number}"
        home.mkdir(exist_ok=True)
        return {"cwd": home, "env": environment(home, **services[name]["environment"] | servers | SEEDED)}

    draw, table = random.Random(0), tmp_path / "blobs.csv"
    table.write_text("x,y\n" + "".join(f"{draw.gauss(at, 3)},{draw.gauss(at, 3)}\n" for at in [20, 80] * 3000))
    fields = [{"name": name, "type": "number", "constraints": {"minimum": 0, "maximum": 100}} for name in "xy"]

    subprocess.run(command("migrate"), check=True, **machine("migrate"))
    with ExitStack() as running:
        for name in ("web", "jobs", "map"):
            for number in range(services[name].get("deploy", {}).get("replicas", 1)):
                log = tmp_path / f"{name}-{number}.log"
                running.enter_context(started(command(name), log, **machine(name, number)))
        operator = machine("migrate")
        passwords, tokens = json.loads(subprocess.check_output([sys.executable, "-c", ACCOUNTS], **operator))
        wait_for(lambda: listening(port), "the web server")
        wait_for(lambda: waiting_workers(broker) == 3, "a job worker and two map workers")
        market = Market(tmp_path, f"http://127.0.0.1:{port}", tokens, passwords)
        dataset = market.list(table, {"fields": fields}, delta=0)
        release = market.buy(dataset=dataset, product="clusters", epsilon=1, options={"k": 2})
        _header, *lines = market.download(release, "clusters.csv").decode().splitlines()
        subprocess.run([STOA, "verify"], check=True, **operator)
        assert set(market.call("buyer", "GET", f"{market.url}/health/").json().values()) == {"up"}
        assert 'stoa_workers{pool="map"} 2' in market.call("admin", "GET", f"{market.url}/metrics").text

    low, high = sorted([float(cell) for cell in line.split(",")] for line in lines)
    assert [*low[:2], *high[:2]] == pytest.approx([20, 20, 80, 80], abs=5)
    assert [low[2], high[2]] == pytest.approx([3000, 3000], rel=0.2)
    mapped = re.findall(r"PUT /stoa/partials/\S+/(\d+)-[\w-]+ HTTP", (tmp_path / "s3.log").read_text())
    assert set(mapped) == set("012345")
    folders = [stored.key.split("/")[0] for stored in bucket.objects.all()]
    assert set(folders) == {"raw", "receipts", "releases"}
    assert folders.count("raw") == 6
    assert not list(tmp_path.glob("*/files"))
