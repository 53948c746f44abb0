"""Two real nodes that reach each other, and are reached, only over HTTPS through nginx."""

import ssl
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
import trustme

from tests.support.factories import SCHEMA, csv_file
from tests.system.e2e.market import free_port, wait_for
from tests.system.federation.nodes import Node, at_once, new_nodes, set_up
from tests.system.federation.proxy import Proxy

AUTHORITY = trustme.CA()
TRUSTING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
AUTHORITY.configure_trust(TRUSTING)


class SecureNode(Node):
    def client(self, role):
        headers = {"Authorization": f"Bearer {self.tokens[role]}"}
        return httpx.Client(
            base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=False, verify=TRUSTING
        )

    def _answers(self):
        """The proxy answers before the node is up."""
        assert self.process.poll() is None, self.log.read_text()
        with self.client("admin") as client:
            return client.get("me/").is_success


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("https")
    proxy, valid, past = Proxy(folder), AUTHORITY.issue_cert("127.0.0.1"), datetime.now(UTC) - timedelta(days=1)
    AUTHORITY.cert_pem.write_to_path(authority := folder / "authority.pem")
    a, b = both = new_nodes(folder, "ab", SecureNode)
    wrong = {
        "unknown authority": proxy.front(b.port, trustme.CA().issue_cert("127.0.0.1")),
        "another host": proxy.front(b.port, AUTHORITY.issue_cert("other.invalid")),
        "expired": proxy.front(b.port, AUTHORITY.issue_cert("127.0.0.1", not_after=past)),
        "no headers": proxy.front(b.port, valid, without="proxy_set_header"),
        "no node": proxy.front(free_port(), valid),
        "no proxy": f"https://127.0.0.1:{b.port}",
    }
    with ExitStack() as stack:
        for node in both:
            node.url = proxy.front(node.port, valid)
            node.settings = {"STOA_BEHIND_HTTPS_PROXY": "1", "STOA_URL": node.url, "SSL_CERT_FILE": str(authority)}
            stack.callback(node.kill)
        stack.enter_context(proxy.running())
        at_once(set_up, both)
        for node, other in ((a, b), (b, a)):
            peer = {"name": other.name, "address": other.url, **other.get("admin", "node/")}
            node.peers[other.name] = node.call("admin", "POST", "peers/", json=peer).json()["id"]
        (file := folder / "customers.csv").write_bytes(csv_file().read())
        ours, theirs = at_once(lambda node: node.share(file, SCHEMA), both)
        yield SimpleNamespace(a=a, b=b, ours=ours, theirs=a.copy_of(theirs), wrong=wrong, log=folder / "access.log")


def test_peers_harvest_trade_and_settle_through_their_proxies(site):
    a, b = site.a, site.b
    b.copy_of(site.ours)
    alone = a.buy(dataset=site.theirs, product="synthetic-table", epsilon=1, options={"rows": 100_000})
    assert a.download(alone, "data.csv").count(b"\n") == 100_001
    joint = a.buy(datasets=[site.ours, site.theirs], product="clusters", epsilon=0.5, options={"k": 2})
    assert len(a.get("buyer", f"releases/{joint}/")["joint"]["datasets"]) == 2

    at_a, at_b = f"peers/{a.peers['b']}/statement/", f"peers/{b.peers['a']}/statement/"
    wait_for(lambda: b.get("admin", at_b)["summary"] == "a owes this node 170.00 credits.", "b to hear")
    for node, path, payer in ((a, at_a, "this_node"), (b, at_b, "peer")):
        node.call("admin", "POST", f"{path}settlements/", json={"payer": payer, "amount": 170, "reference": "Wire 1"})
        assert node.get("admin", path).items() >= {"matches": True, "debtor": None}.items()
    for path in ("listings", "orders", "orders/file", "orders/close", "joint/step"):
        assert f'POST /federation/v1/{path} HTTP/1.1" 200' in site.log.read_text()
    at_once(Node.verify, (a, b))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("unknown authority", "The certificate of b is not trusted: unable to get local issuer certificate."),
        ("another host", "The certificate of b is not trusted: IP address mismatch"),
        ("expired", "The certificate of b is not trusted: certificate has expired."),
        ("no headers", "have its proxy send X-Forwarded-Proto."),
        ("no node", "Its proxy is up, but the node behind it is not."),
        ("no proxy", "b does not speak HTTPS at this address."),
    ],
)
def test_a_bad_certificate_or_proxy_is_refused_with_its_cause(site, fault, words):
    a, peer = site.a, f"peers/{site.a.peers['b']}/"
    a.call("admin", "PATCH", peer, json={"address": site.wrong[fault]})
    try:
        with a.client("buyer") as buyer:
            refused = buyer.post("orders/", json={"dataset": site.theirs, "product": "clusters", "epsilon": 0.1})
        assert refused.status_code == 503
        assert words in refused.json()["detail"]
        wait_for(lambda: words in a.get("admin", peer)["error"], "the harvest to fail")
    finally:
        a.call("admin", "PATCH", peer, json={"address": site.b.url})
