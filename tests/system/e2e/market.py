"""A real `stoa demo`, with its web server and Celery workers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.machine import CHECKOUT

STOA = Path(sys.executable).with_name("stoa")
SEEDED = {"DJANGO_SETTINGS_MODULE": "tests.support.seeded_node", "PYTHONPATH": str(CHECKOUT)}
"""Settings for a node whose noise repeats."""
_reserved_ports = []
_TLS = httpx.create_ssl_context()  # once, since loading the certificates takes longer than a call


def wait_for(check, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


def free_port():
    """One that stays free: the system hands out only higher ones, and other tests see its UDP twin taken."""
    for port in range(20_000, 32_768):
        twin = socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError):
            twin.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _reserved_ports.append(twin)
            return port
        twin.close()
    raise OSError("No port is free.")


def environment(home, **settings):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("STOA_", "DJANGO_"))}
    return inherited | {"STOA_HOME": str(home)} | settings


@dataclass
class Market:
    home: Path
    url: str
    tokens: dict
    passwords: dict
    first_orders = ()

    def client(self, role):
        headers = {"Authorization": f"Bearer {self.tokens[role]}"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=False, verify=_TLS)

    def call(self, role, method, path, **request):
        with self.client(role) as client:
            response = client.request(method, path, **request)
        assert response.is_success, response.text
        return response

    def settled(self, role, path):
        def state():
            body = self.call(role, "GET", path).json()
            return body["status"] not in ("ingesting", "queued", "running") and body

        return wait_for(state, path)

    def list(self, file, schema, side_files=None, **terms):
        form = {"title": file.name, "schema": json.dumps(schema), "epsilon_cap": 4, "approval": "automatic"}
        form |= {"fresh_budget": "true"} | terms
        files = {"file": (file.name, file.read_bytes())} | (side_files or {})
        made = self.call("provider", "POST", "datasets/", data=form, files=files)
        dataset = self.settled("provider", f"datasets/{made.json()['id']}/")
        assert dataset["status"] == "listed", dataset
        return dataset["id"]

    def buy(self, **order):
        placed = self.call("buyer", "POST", "orders/", json=order).json()
        done = self.settled("buyer", f"orders/{placed['id']}/")
        assert done["status"] == "delivered", done
        return done["release"]

    def download(self, release, name):
        return self.call("buyer", "GET", f"releases/{release}/files/{name}").content


@contextmanager
def started(command, log, **popen):
    """A process, and in the end none of its children."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **popen)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def running_demo(folder, stoa=STOA, options=(), history=False, **settings):
    home, log = folder / "home", folder / "demo.log"
    (home / "demo.json").unlink(missing_ok=True)
    command = [stoa, "demo", "--port", "0", *options, *([] if history else ["--no-history"])]
    with started(command, log, cwd=folder, env=environment(home, **settings)) as process:
        wait_for(lambda: (home / "demo.json").exists() or process.poll() is not None, "the demo")
        assert process.poll() is None, log.read_text()
        yield Market(home, **json.loads((home / "demo.json").read_text()))
