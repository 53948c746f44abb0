"""Zones that are larger than an ordinary message, between real nodes."""

import io

import pandas as pd

from tests.support import call_records
from tests.support.large_zones import CENTRES, zones
from tests.system.federation.test_joint_releases import ended


def test_large_zones_are_ordered_from_a_peer_and_jointly(nodes, tmp_path):
    (file := tmp_path / "calls.csv").write_bytes(call_records.records().read())
    towers = {"towers": ("towers.csv", call_records.towers().read())}
    own, theirs, third = (node.share(file, call_records.SCHEMA, side_files=towers) for node in nodes)
    for goods in ({"dataset": nodes.a.copy_of(theirs)}, {"datasets": [own, nodes.a.copy_of(third)]}):
        body = goods | {"product": "zone-counts", "epsilon": 1, "options": {"zones": zones()}}
        order = ended(nodes, nodes.a.call("buyer", "POST", "orders/", json=body).json()["id"])
        assert order["status"] == "delivered", nodes.a.log.read_text()
        assert set(CENTRES) <= set(pd.read_csv(io.BytesIO(nodes.a.download(order["release"], "zones.csv"))).zone)
    for node in nodes:
        assert node.sql("SELECT sha256 FROM orders_attachment WHERE is_kept") == [
            (order["options"]["zones"]["sha256"],)
        ]
    nodes.verify()
