"""Servers on loopback that stand between the client and a market, or in for one."""

import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def step(self):
        return f"{self.method} {re.sub('[0-9a-f-]{36}', 'ID', self.path.removeprefix('/api/v1/'))}"


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None


@contextmanager
def serving(answer):
    """Gives a server with a `url` and its `calls`. Where `answer` gives None, it hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.calls.append(call := Call(self.command, self.path, dict(self.headers), body))
            if given := answer(call):
                self.send_response(given.status)
                for name, value in {**given.headers, "Content-Length": len(given.body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(given.body[: given.cut_at])

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.calls = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def cutting_proxy(url, moment, only=None, drops_header=None):
    """Cuts the first try of each step: "before" the market gets it, "after" it has acted, or "during" its answer."""

    def forward(call):
        is_cut = call.step not in proxy.cut and only in (None, call.step)
        if is_cut:
            proxy.cut.add(call.step)
            if moment == "before":
                return None
        headers = {name: value for name, value in call.headers.items() if name != drops_header}
        got = market.request(call.method, call.path, headers=headers, content=call.body)
        kept = {name: got.headers[name] for name in ("Content-Type", "Content-Range") if name in got.headers}
        if is_cut and moment == "after":
            return None
        return Answer(got.content, got.status_code, kept, len(got.content) // 2 if is_cut else None)

    with httpx.Client(base_url=url, trust_env=False, timeout=120) as market, serving(forward) as proxy:
        proxy.cut = set()
        yield proxy
