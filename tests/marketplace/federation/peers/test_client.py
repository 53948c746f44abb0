"""What a node does with its peer's answers. The peer is a server on loopback that each test scripts."""

import hashlib
import threading
import time
from contextlib import suppress
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from marketplace.core.errors import BudgetExceeded, Conflict, Forbidden, NotFound, RateLimited
from marketplace.federation.joint.messages import CONFIRM, Confirm, Confirmed
from marketplace.federation.peers import client, services, signing
from marketplace.federation.peers.listings import PageWanted
from marketplace.federation.peers.refusals import NotAPeer, PeerRefusesUs, PeerUnreachable, Problem
from mechanisms.errors import InputError
from tests.marketplace.federation.peers.other import as_node


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.append(self.path)
        with suppress(OSError):
            self.server.script(self)

    def signature(self, body=b"{}", status=200, by="clinic"):
        request = signing.Request(f"http://127.0.0.1{self.path}", dict(self.headers))
        with as_node("clinic"):
            seal = signing.verify(request)
        with as_node(by):
            signing.sign_answer(answer := signing.Answer(status, {}, request), body, seal)
        return answer.headers

    def reply(self, headers, body=b"{}", status=200):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server(admin, peer):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        services.change(admin, peer, address=f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def call(peer, seconds=30):
    return client.call(peer, "echo", PageWanted(), PageWanted, seconds)


def test_a_call_ignores_proxy_variables_and_takes_no_answer_twice(peer, server, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, peer.address)  # a proxy would be sent the whole URL
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    first = {}
    server.script = lambda http: http.reply(first.setdefault("signature", http.signature()))
    assert call(peer) == PageWanted()
    assert server.paths == ["/federation/v1/echo"]
    with pytest.raises(PeerUnreachable, match="another message"):
        call(peer)


def test_an_answer_that_cannot_be_trusted_leaves_the_outcome_unknown(peer, server, monkeypatch):
    monkeypatch.setattr(client, "MAX_ANSWER_BYTES", 100)
    scripts = {
        "not signed": lambda http: http.reply({}),
        "status 409": lambda http: http.reply({}, b'{"detail": "No."}', 409),
        "body does not match": lambda http: http.reply(http.signature(), b"{ }"),
        "its body does not": lambda http: http.reply(http.signature(None)),
        "signature does not hold": lambda http: http.reply(http.signature(), status=409),
        "another node's": lambda http: http.reply(http.signature(by="third")),
        "malformed": lambda http: http.reply(http.signature(b"[]"), b"[]"),
        "more than 100 bytes": lambda http: http.reply(http.signature(), b" " * 101),
        "no redirects": lambda http: http.reply({"Location": f"{peer.address}/elsewhere"}, status=307),
        "cannot be reached": lambda http: None,
    }
    for cause, server.script in scripts.items():
        with pytest.raises(PeerUnreachable, match=cause):
            call(peer)
    assert server.paths == ["/federation/v1/echo"] * len(scripts)


def test_an_answer_that_drips_for_ever_is_given_up(peer, server):
    def drip(http):
        http.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        while http.wfile.write(b"a"):
            time.sleep(0.01)

    server.script = drip
    with pytest.raises(PeerUnreachable, match="in time"):
        call(peer, seconds=0.2)


def test_a_peers_refusal_arrives_as_it_was_raised_unless_it_settles_nothing(peer, server):
    def raised_for(error):
        body, status = Problem.of(error).model_dump_json().encode(), getattr(error, "status", 400)
        server.script = lambda http: http.reply(http.signature(body, status), body, status)
        with pytest.raises(Exception, match="No") as raised:
            call(peer)
        return raised.value

    over = BudgetExceeded("No", "buyer_share", Decimal("0.25"))
    for error in (InputError("No", "k"), Forbidden("No"), NotFound("No"), Conflict("No"), RateLimited("No", 7), over):
        arrived = raised_for(error)
        assert (type(arrived), arrived.args, vars(arrived)) == (type(error), error.args, vars(error))
    assert type(raised_for(NotAPeer("No"))) is PeerRefusesUs
    assert type(raised_for(signing.NotAuthentic("No"))) is PeerUnreachable


def test_a_revoked_peer_is_not_called(admin, peer, server):
    services.revoke(admin, services.visible_peers(admin).get())
    with pytest.raises(PeerRefusesUs, match="revoked"):
        call(peer)
    assert not server.paths


def test_a_download_leaves_a_file_only_if_it_is_the_one_promised(peer, server, tmp_path):
    wanted = (peer, "file", PageWanted(), file := tmp_path / "data.csv", hashlib.sha256(b"rows").hexdigest(), 4)
    for content in (b"row", b"rods", b"rows and more"):
        server.script = lambda http, content=content: http.reply(http.signature(None), content)
        with pytest.raises(PeerUnreachable):
            client.download(*wanted)
        assert not file.exists()
    server.script = lambda http: http.reply(http.signature(None), b"rows")
    client.download(*wanted)
    assert file.read_bytes() == b"rows"


def test_a_joint_order_is_not_confirmed_by_an_owner_of_an_earlier_protocol(peer, server):
    def confirm():
        return client.call(peer, CONFIRM, Confirm(order=peer.pk, join_key=""), Confirmed, 30)

    server.script = lambda http: http.reply(http.signature())
    assert confirm() == Confirmed()
    server.script = lambda http: http.reply({k: v for k, v in http.signature().items() if k != "Stoa-Protocol"})
    assert call(peer) == PageWanted()
    with pytest.raises(Conflict, match="must upgrade"):
        confirm()
