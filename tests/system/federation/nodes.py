"""Three real nodes on loopback, each with its own home, database and workers, and all peered through `Links`."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import permutations
from uuid import UUID

import httpx

from tests.support.stacks import ACCOUNTS
from tests.system.e2e.market import SEEDED, STOA, Market, environment, free_port, wait_for
from tests.system.federation.links import Links

NAMES = ("a", "b", "c")
SETTINGS = SEEDED | {"STOA_HARVEST_SECONDS": "4", "OMP_NUM_THREADS": "1"}


@dataclass
class Node(Market):
    """It has a `provider`, a `buyer` with 100,000 credits and an `admin`. Its peers know it by `name`."""

    name: str
    port: int
    peers: dict = field(default_factory=dict)
    """The id here of each peer, by name."""
    process: subprocess.Popen | None = None
    settings: dict = field(default_factory=dict)

    @property
    def log(self):
        return self.home.with_suffix(".log")

    def start(self):
        with self.log.open("ab") as log:
            command = [STOA, "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **self._place)
        wait_for(self._answers, f"node {self.name}")

    def kill(self):
        """SIGKILL for the web server and every worker at once."""
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None
            wait_for(self._port_is_free, f"node {self.name} to end")

    def restart(self):
        self.kill()
        self.start()

    def verify(self):
        self._run(STOA, "verify")

    def python(self, code):
        """Run code as this node, with its key and database, and return what it prints."""
        prelude = "import json\nfrom marketplace.cli.node import set_up_django\nset_up_django(migrate=False)\n"
        return self._run(sys.executable, "-c", prelude + code)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.home / "stoa.sqlite3", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    def get(self, role, path):
        return self.call(role, "GET", path).json()

    def share(self, file, schema, **terms):
        """List a file for peers too, and return its id here."""
        return self.list(file, schema, shared=True, **terms)

    def copy_of(self, dataset):
        """The id here of a peer's data set, once it has been harvested."""
        query = "SELECT id FROM datasets_dataset WHERE remote_id = ? AND status = 'listed'"
        ((found,),) = wait_for(lambda: self.sql(query, dataset.replace("-", "")), f"a listing at {self.name}")
        return str(UUID(found))

    @property
    def _place(self):
        return {"cwd": self.home.parent, "env": environment(self.home, **SETTINGS | self.settings)}

    def _run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, **self._place)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.get("admin", "me/")

    def _port_is_free(self):
        with suppress(OSError), socket.create_server(("127.0.0.1", self.port)):
            return True


@dataclass
class Federation:
    a: Node
    b: Node
    c: Node
    links: Links

    def __iter__(self):
        return iter((self.a, self.b, self.c))

    def verify(self):
        at_once(Node.verify, self)


def at_once(action, nodes):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(action, nodes))


@contextmanager
def running_federation(folder):
    with ExitStack() as stack:
        links = stack.enter_context(closing(Links()))
        nodes = new_nodes(folder)
        for node in nodes:
            stack.callback(node.kill)
        at_once(set_up, nodes)
        for node, other in permutations(nodes, 2):
            address = links.open(node.name, other.name, other.port)
            peer = {"name": other.name, "address": address, **other.get("admin", "node/")}
            node.peers[other.name] = node.call("admin", "POST", "peers/", json=peer).json()["id"]
        yield Federation(*nodes, links)


def new_nodes(folder, names=NAMES, kind=Node):
    """They start from copies of one empty database, which saves two runs of the migrations."""
    subprocess.run([STOA, "migrate"], check=True, capture_output=True, env=environment(folder / "empty"))
    nodes = []
    for name in names:
        port = free_port()
        shutil.copytree(folder / "empty", folder / name, ignore=shutil.ignore_patterns("secret-key"))
        nodes.append(kind(folder / name, f"http://127.0.0.1:{port}", {}, {}, name, port))
    return nodes


def set_up(node):
    node.passwords, node.tokens = json.loads(node.python(ACCOUNTS))
    node.start()
