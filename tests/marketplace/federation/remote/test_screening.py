"""A peer's files, before a buyer opens them."""

import csv
import hashlib
import io

import pytest

from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.harvest import harvest
from marketplace.federation.remote.screening import screen
from marketplace.orders import services as orders
from marketplace.orders.quotes import OrderRequest
from tests.marketplace.api.calls import Api
from tests.marketplace.federation.remote.test_dishonest_owner import tamper
from tests.marketplace.federation.remote.test_orders import assert_books_agree, order
from tests.support import call_records, factories

SVG = '<svg xmlns="http://www.w3.org/2000/svg">{}</svg>'


def cells(content):
    return [cell for row in csv.reader(io.StringIO(content.decode(), newline="")) for cell in row]


def test_a_peers_formula_reaches_the_buyer_as_text_with_checksums_that_hold(wire, buyer, monkeypatch):
    tamper(monkeypatch, "clusters.csv", lambda text: text + "=1+1,-2.5\n")
    api, release = Api(buyer), wire.settle(order(buyer, wire.share()[1])).release_id
    content = api.get(f"releases/{release}/files/clusters.csv").getvalue()
    assert cells(content)[-2:] == ["'=1+1", "-2.5"]
    checksum = hashlib.sha256(content).hexdigest()
    assert checksum in api.get(f"releases/{release}/").text
    assert checksum.encode() in api.get(f"releases/{release}/files/croissant.json").getvalue()
    assert_books_agree(wire, lines=1)


def test_a_file_that_cannot_be_made_safe_is_not_paid_for(wire, buyer, monkeypatch):
    tamper(monkeypatch, "clusters.csv", lambda text: '""=1+1')
    with pytest.raises(Conflict, match=r"its clusters\.csv is not a well-formed CSV"):
        wire.settle(order(buyer, wire.share()[1]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\xef\xbb\xbf=A1,b", ["'=A1", "b"]),
        (b'"@SUM(A1)","a\n=b"\r+x,-2+3', ["'@SUM(A1)", "a\n=b", "'+x", "'-2+3"]),
        (b'"\t=1",-1e-05,"-1e5+A1"', ["'\t=1", "-1e-05", "'-1e5+A1"]),
        (b"sep=|\nx|=1", ["'sep=|", "x|=1"]),
    ],
)
def test_each_spelling_of_a_formula_is_made_text(tmp_path, content, expected):
    (file := tmp_path / "data.csv").write_bytes(content)
    screen(file)
    assert (cells(file.read_bytes()), list(tmp_path.iterdir())) == (expected, [file])


UNSAFE = {
    "utf16.csv": "=1".encode("utf-16"),
    "unmarked.csv": "a,=1".encode("utf-16-be"),
    "endless.csv": b"a," * 2**23,
    **dict.fromkeys(("data.CSV", "data.tsv", "data.xlsx", "page.html", "data"), b"=1"),
    "script.svg": SVG.format("<script>alert(1)</script>").encode(),
    "handler.svg": SVG.format('<g onload="alert(1)"/>').encode(),
    "entity.svg": f'<!DOCTYPE svg [<!ENTITY a "b">]>{SVG}'.encode(),
    "broken.svg": b"<svg",
}


@pytest.mark.parametrize("name", UNSAFE)
def test_what_could_run_in_another_way_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(UNSAFE[name])
    with pytest.raises(ValueError, match=r"^(is|holds) "):
        screen(tmp_path / name)


HONEST = {
    "synthetic-table": {},
    "decision-tree": {"label": "plan"},
    "statistics": {"by": ["age:10", "plan"], "measures": ["rows", "median:age"], "where": {"age": {"minimum": 30}}},
    "regression": {"label": "age", "where": {"plan": ["basic", "plus", None]}},
    "synthetic-mobility": {"people": 5, "days": 1},
}


@pytest.mark.parametrize("product", HONEST)
def test_an_honest_owners_files_pass_byte_for_byte(wire, buyer, product):
    if product == "synthetic-mobility":
        dataset = factories.dataset(
            None, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers(), shared=True
        )
    else:
        dataset = factories.dataset(shared=True)
    harvest(wire.owner)
    listing = Dataset.objects.get(remote_id=dataset.pk)
    bought = wire.settle(orders.place(buyer, OrderRequest(listing.pk, product, 1, HONEST[product])))
    ours, theirs = (list(each.release.files.values_list("name", "sha256")) for each in (bought, wire.at_owner(bought)))
    assert ours == theirs
