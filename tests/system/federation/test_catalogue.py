"""One catalogue, over three real nodes."""

from tests.support.factories import SCHEMA, csv_file
from tests.system.e2e.market import wait_for
from tests.system.federation.links import drop_request


def titled(node, title):
    return [row for row in node.get("buyer", "datasets/?page_size=200")["results"] if row["title"] == title]


def test_a_shared_listing_reaches_each_peer_outlives_a_dead_link_and_leaves_when_withdrawn(nodes, tmp_path):
    a, b, c = nodes
    (file := tmp_path / "people.csv").write_bytes(csv_file().read())
    dataset = a.share(file, SCHEMA, title="Shared by a")
    original = a.get("buyer", f"datasets/{dataset}/")
    for node in (b, c):
        copy = node.get("buyer", f"datasets/{node.copy_of(dataset)}/")
        differences = {name for name in original if original[name] != copy[name]} - {"created_at", "harvested_at"}
        assert differences == {"id", "node", "shared", "ground"}
        assert (original["node"], copy["node"]) == (None, "a")

    with nodes.links.intercept("listings", drop_request, source="b", target="a", times=None):
        wait_for(lambda: b.get("admin", f"peers/{b.peers['a']}/")["health"] == "failing", "b to miss a")
        a.call("provider", "PATCH", f"datasets/{dataset}/", json={"shared": False})
        wait_for(lambda: not titled(c, "Shared by a"), "the withdrawal at c")
        (stale,) = titled(b, "Shared by a")
        assert stale["harvested_at"]
    wait_for(lambda: not titled(b, "Shared by a"), "the withdrawal at b")
    assert b.get("admin", f"peers/{b.peers['a']}/")["health"] == "healthy"
