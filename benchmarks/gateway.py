"""Cache hits a second, and their latency, for 32 keep-alive clients on loopback: python -m benchmarks.gateway"""

import json
import secrets
import selectors
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from tests.marketplace.gateway import town
from tests.system.gateway.node import served

CLIENTS, PEOPLE = 32, 1_024
WARMING_SECONDS, SECONDS = 3, 10


@dataclass
class Client:
    """It sends bytes made beforehand, since an HTTP library would cost more than the gateway does."""

    requests: Iterator[bytes]
    sent_at: float = 0
    received: bytes = b""

    def send(self, connection: socket.socket) -> None:
        self.sent_at, self.received = time.perf_counter(), b""
        connection.sendall(next(self.requests))

    def outcome(self, connection: socket.socket) -> str | None:
        """None until the whole answer is here."""
        if not (more := connection.recv(65536)):
            raise ConnectionError("The gateway closed a connection.")
        self.received += more
        head, gap, body = self.received.partition(b"\r\n\r\n")
        if not gap or len(body) < int(head.partition(b"Content-Length: ")[2].split()[0]):
            return None
        if (status := head.split()[1]) != b"200":
            return status.decode()
        return "hit" if b'"from_cache": true' in body else "wait"


@dataclass
class Run:
    hit_seconds: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    own_core_share: float = 0


def requests(url: str, tokens: list[str]) -> list[bytes]:
    """One for each person. They stand still, so that the same request may be sent again."""
    address, rng = urlsplit(url), np.random.default_rng(0)
    spots = np.array([town.SOUTH, town.WEST]) + town.SIDE * rng.uniform(0.1, 0.9, (PEOPLE, 2))
    made = []
    for person, ((latitude, longitude), token) in enumerate(zip(spots.tolist(), cycle(tokens))):
        position, query = {"latitude": latitude, "longitude": longitude}, {"category": "cafe", "radius": 500}
        body = json.dumps(town.ask(id=str(person), position=position, query=query))
        head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"
        made.append(f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return made


def load(url: str, crowds: list[list[bytes]], seconds: float) -> Run:
    """Each crowd has 32 clients, and each client asks again as soon as it is answered."""
    run, address = Run(), urlsplit(url)
    with selectors.DefaultSelector() as selector, ExitStack() as connections:
        for crowd in crowds:
            for number in range(CLIENTS):
                connection = connections.enter_context(socket.create_connection((address.hostname, address.port or 80)))
                client = Client(cycle(crowd[number::CLIENTS]))
                selector.register(connection, selectors.EVENT_READ, (client, connection))
                client.send(connection)
        end, worked = time.perf_counter() + seconds, time.process_time()
        while (left := end - time.perf_counter()) > 0:
            for key, _ in selector.select(left):
                client, connection = key.data
                if outcome := client.outcome(connection):
                    run.outcomes[outcome] += 1
                    if outcome == "hit":
                        run.hit_seconds.append(time.perf_counter() - client.sent_at)
                    client.send(connection)
    run.own_core_share = (time.process_time() - worked) / seconds
    return run


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, served(Path(folder)) as node:
        url = node.set_up_gateway()
        good = requests(url, [node.gateway_token()])
        bad = requests(url, [f"stoa_{secrets.token_urlsafe(32)}" for _ in range(PEOPLE)])
        node.wait_for_training()
        load(url, [good], WARMING_SECONDS)
        for name, crowds in (("32 clients", [good]), ("and 32 with bad tokens", [good, bad])):
            run = load(url, crowds, SECONDS)
            median, slow, slowest = 1000 * np.percentile(run.hit_seconds, [50, 95, 99])
            print(
                f"{name:<23} {run.outcomes['hit'] / SECONDS:>6,.0f} hits a second (target: 1,000)   "
                f"median {median:.1f} ms   95th {slow:.1f} ms   99th {slowest:.1f} ms   "
                f"{dict(run.outcomes)}   the clients took {run.own_core_share:.0%} of a core"
            )


if __name__ == "__main__":
    main()
