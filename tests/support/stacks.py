"""A real `stoa serve` with servers of its own, any part of which can be killed and started again."""

import json
import os
import secrets
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import boto3
import httpx
import psutil
import psycopg
import redis

from tests.system.e2e.market import STOA, Market, environment, free_port, wait_for

STACKS = ("embedded", "production")
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
CAN_RUN_PRODUCTION = bool(POSTGRES and shutil.which("redis-server"))
ACCOUNTS = """
import django, json
django.setup()
from django.contrib.auth.hashers import PBKDF2PasswordHasher
PBKDF2PasswordHasher.iterations = 1  # any node takes such a hash, and makes a real one at the first sign-in
from marketplace.demo.accounts import set_up
print(json.dumps(set_up()))
"""


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def kill(processes):
    """All are frozen first, so that none sees another end and tidies up."""
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                act(process)
    wait_for(lambda: not any(map(is_alive, processes)), "killed processes to end")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Server:
    def __init__(self, command, log, probe, **popen):
        self.command, self.log, self.probe, self.popen = [str(word) for word in command], log, probe, popen

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, by=signal.SIGTERM):
        everything = family_of(self.process)
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            self.process.send_signal(by)
            self.process.wait(15)
        kill(everything)

    def start(self):
        with self.log.open("ab") as output:
            self.process = psutil.Popen(self.command, stdout=output, stderr=output, **self.popen)
        wait_for(lambda: self.process.poll() is not None or self._answers(), self.log.stem)
        assert self.process.poll() is None, self.log.read_text()[-2000:]

    def kill(self):
        kill(family_of(self.process))
        self.process.wait()

    def _answers(self):
        with suppress(httpx.TransportError, psycopg.OperationalError, redis.ConnectionError):
            self.probe()
            return True
        return False


class Stack:
    """`production` is PostgreSQL and Redis with their default settings, and files in the node's home or a bucket."""

    def __init__(self, folder, name, running, stoa=STOA, has_bucket=False, **settings):
        self.folder, self.name, self.home, self.stoa = folder, name, folder / "home", stoa
        self.database = self.broker = self.storage = None
        if has_bucket:
            self.storage, of_bucket = _bucket(folder, running)
            settings |= of_bucket
        if name == "production":
            self.database, self.database_url = _postgres(folder, running)
            self.broker, broker_url = _redis(folder, running)
            settings |= {"STOA_DATABASE_URL": self.database_url, "STOA_BROKER_URL": broker_url}
        if stoa != STOA:  # another version of numba would overwrite the compiled loops that other tests are using
            settings["NUMBA_CACHE_DIR"] = str(stoa.parents[1] / "numba")
        self.environment = environment(self.home, **{"DJANGO_SETTINGS_MODULE": "marketplace.settings"} | settings)
        url = f"http://127.0.0.1:{(port := free_port())}"
        self.node = Server(
            [stoa, "serve", "--port", port],
            folder / "node.log",
            lambda: httpx.get(f"{url}/health/", timeout=60, trust_env=False),
            env=self.environment,
        )
        running.enter_context(self.node)
        python = stoa.with_name("python")
        passwords, tokens = json.loads(subprocess.check_output([python, "-c", ACCOUNTS], env=self.environment))
        self.market = Market(self.home, url, tokens, passwords)

    def program(self, word):
        """The processes of the node's child whose name or command has `word`."""

        def find():
            with suppress(psutil.NoSuchProcess):
                children = self.node.process.children()
                return next((each for each in children if word in " ".join([each.name(), *each.cmdline()])), None)

        return family_of(wait_for(find, word))

    def rows(self, query):
        connection = (
            psycopg.connect(self.database_url) if self.database else sqlite3.connect(self.home / "stoa.sqlite3", 60)
        )
        with closing(connection):
            return connection.execute(query).fetchall()

    def command(self, *words):
        return subprocess.run([self.stoa, *words], env=self.environment, capture_output=True, text=True)

    def problems(self):
        """What `stoa verify` finds."""
        run = self.command("verify")
        return run.stderr if run.returncode else ""


@contextmanager
def running_stack(folder, name, **settings):
    with ExitStack() as running:
        yield Stack(folder, name, running, **settings)


def _postgres(folder, running):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    data = running.enter_context(tempfile.TemporaryDirectory(prefix="stoa-postgres-"))
    shutil.chown(data, user or os.geteuid())
    options = ["--username=stoa", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
    subprocess.run([POSTGRES / "initdb", *options, data], user=user, cwd=data, check=True, capture_output=True)
    url = f"postgres://stoa@127.0.0.1:{(port := free_port())}/postgres"
    command = [POSTGRES / "postgres", "-D", data, "-k", data, "-h", "127.0.0.1", "-p", port]
    server = Server(command, folder / "postgres.log", lambda: psycopg.connect(url).close(), user=user, cwd=data)
    return running.enter_context(server), url


def _redis(folder, running):
    url = f"redis://127.0.0.1:{(port := free_port())}/0"
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    return running.enter_context(Server(command, folder / "redis.log", lambda: redis.from_url(url).ping())), url


def _bucket(folder, running):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    server = running.enter_context(Server(command, folder / "s3.log", lambda: httpx.get(url, trust_env=False)))
    keys = {"aws_access_key_id": "stoa", "aws_secret_access_key": "secret"}
    boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys).create_bucket(Bucket="stoa")
    return server, {
        "STOA_STORAGE_BUCKET": "stoa",
        "STOA_STORAGE_ENDPOINT": url,
        "STOA_STORAGE_ACCESS_KEY": "stoa",
        "STOA_STORAGE_SECRET_KEY": "secret",
        "STOA_SECRET_KEY": secrets.token_hex(32),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
