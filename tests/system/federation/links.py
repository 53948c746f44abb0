"""The wires between test nodes: a proxy for each direction, which records every message and can disturb it."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/federation/v1/"


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes


@dataclass
class Exchange:
    """One request from the node named `source` to the node named `target`, with every reply that it got."""

    source: str
    target: str
    port: int
    path: str
    headers: dict
    body: bytes
    replies: list = field(default_factory=list)

    @property
    def message(self):
        return json.loads(self.body)

    def deliver(self):
        """Hand it to its target, as often as wanted. None if the target is down."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request("POST", PREFIX + self.path, self.body, self.headers)
            response = connection.getresponse()
            reply = Reply(response.status, dict(response.getheaders()), response.read())
        except (OSError, HTTPException):
            return None
        finally:
            connection.close()
        self.replies.append(reply)
        return reply


# A hook takes an exchange, and returns the reply that the sender gets, or None to cut the connection.


def drop_request(exchange):
    return None


def drop_reply(exchange):
    exchange.deliver()


def repeat(exchange):
    """The target gets it twice, and the sender hears the second reply."""
    exchange.deliver()
    return exchange.deliver()


def hold_until(event):
    def hook(exchange):
        event.wait(120)
        return exchange.deliver()

    return hook


@dataclass
class Rule:
    hook: object
    applies: object
    times: int | None
    caught: list = field(default_factory=list)


class Links:
    def __init__(self):
        self.recording = []
        self._rules = []
        self._lock = threading.Lock()
        self._servers = []

    def open(self, source, target, port):
        """The address at which `source` reaches `target`."""
        links = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                exchange = Exchange(source, target, port, self.path.removeprefix(PREFIX), dict(self.headers), body)
                if reply := links._hook_for(exchange)(exchange):
                    with suppress(OSError):  # the sender may have been killed
                        self.send_response_only(reply.status)
                        for name, value in reply.headers.items():
                            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                                self.send_header(name, value)
                        self.send_header("Content-Length", str(len(reply.body)))
                        self.end_headers()
                        self.wfile.write(reply.body)

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        self._servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    @contextmanager
    def intercept(self, path, hook, *, source=None, target=None, when=lambda exchange: True, times=1):
        """Pass the next `times` messages (None for all) whose path starts so to `hook`. Yields those caught."""

        def applies(sent):
            ends_match = source in (None, sent.source) and target in (None, sent.target)
            return sent.path.startswith(path) and ends_match and when(sent)

        rule = Rule(hook, applies, times)
        with self._lock:
            self._rules.append(rule)
        try:
            yield rule.caught
        finally:
            with self._lock:
                self._rules.remove(rule)

    def traffic(self, since=0):
        """Every byte of every body, both ways, from that place in the recording on."""
        exchanges = self.recording[since:]
        return b"\n".join(part.body for exchange in exchanges for part in (exchange, *exchange.replies))

    def _hook_for(self, exchange):
        with self._lock:
            self.recording.append(exchange)
            for rule in self._rules:
                if len(rule.caught) != rule.times and rule.applies(exchange):
                    rule.caught.append(exchange)
                    return rule.hook
        return Exchange.deliver
