"""The OGC API Features client gives every place in a box, or says that it cannot."""

import json
import os
import shutil
import socket
import threading
from contextlib import closing
from pathlib import Path

import pytest

from mechanisms.errors import InputError
from mechanisms.lbs import ogc
from mechanisms.lbs.places import ServerUnavailable
from tests.marketplace.gateway.mocks import feature, page, serving
from tests.marketplace.gateway.town import PLACES
from tests.support.machine import need
from tests.system.e2e.market import started

TOWN = (-74.0, 40.7, -73.9, 40.8)


def fetch(url, bbox=TOWN):
    with closing(ogc.OgcServer(url)) as server:
        return sorted((place.to_json() for place in server.fetch(bbox)), key=lambda place: int(place["id"]))


@pytest.fixture
def pygeoapi(tmp_path):
    program = shutil.which(os.environ.get("STOA_TEST_PYGEOAPI", "pygeoapi"))
    need(program, "pygeoapi, on the path or at STOA_TEST_PYGEOAPI")
    places, config, description = (tmp_path / name for name in ("places.geojson", "config.json", "openapi.json"))
    places.write_text(json.dumps({"type": "FeatureCollection", "features": list(map(feature, PLACES))}))
    description.write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        collection = {"type": "collection", "title": "Places", "description": "Places", "keywords": []}
        collection["extents"] = {"spatial": {"bbox": TOWN}}
        collection["providers"] = [{"type": "feature", "name": "GeoJSON", "data": str(places), "id_field": "id"}]
        server = {"url": url, "languages": ["en-US"], "limits": {"default_items": 10, "max_items": 50}}
        settings = {"server": server, "logging": {"level": "ERROR"}, "metadata": {}}
        config.write_text(json.dumps(settings | {"resources": {"places": collection}}))
        script = (
            "from pygeoapi.flask_app import APP; from werkzeug.serving import make_server; "
            f"make_server('127.0.0.1', 0, APP, fd={listener.fileno()}).serve_forever()"
        )
        env = os.environ | {"PYGEOAPI_CONFIG": str(config), "PYGEOAPI_OPENAPI": str(description)}
        command = [Path(program).with_name("python"), "-c", script]
        with started(command, tmp_path / "pygeoapi.log", env=env, pass_fds=[listener.fileno()]):
            yield f"{url}/collections/places"


def test_every_page_of_pygeoapi_is_read(pygeoapi, monkeypatch, tmp_path):
    monkeypatch.setattr(ogc, "SECONDS", 60)  # the first call waits for it to start
    inside = [place for place in PLACES if place["longitude"] <= -73.95 and place["latitude"] <= 40.75]
    assert fetch(pygeoapi, (-74.0, 40.7, -73.95, 40.75)) == inside
    assert "offset=150" in (tmp_path / "pygeoapi.log").read_text()
    assert fetch(pygeoapi, (0, 0, 1, 1)) == []


def test_a_relative_link_is_followed():
    with serving(lambda path: page(PLACES[2:4]) if "page=2" in path else page(PLACES[:2], "items?page=2")) as (url, _):
        assert fetch(url) == PLACES[:4]


def test_no_link_or_redirect_leads_to_another_origin():
    with serving(lambda _: page(PLACES[:1])) as (other, strayed):
        for answer, cause in ((page(PLACES[:1], other), "not allowed"), ((302, {"Location": other}, {}), "302")):
            with serving(lambda _, answer=answer: answer) as (url, _), pytest.raises(ServerUnavailable, match=cause):
                fetch(url)
        assert not strayed
        assert fetch(other)
        assert strayed


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (page(PLACES[:2], numberMatched=3), "only some"),
        (page(PLACES[:2], "items?again"), "more than 3 pages"),
        (page(PLACES), "more than 10,000 bytes"),
        ((500, {}, {}), "status 500"),
        ((200, {}, "<html>"), "GeoJSON points"),
        ((200, {}, {"features": [{"geometry": {"type": "LineString", "coordinates": []}}]}), "GeoJSON points"),
    ],
)
def test_an_answer_is_never_partial(answer, cause, monkeypatch):
    monkeypatch.setattr(ogc, "MAX_PAGES", 3)
    monkeypatch.setattr(ogc, "MAX_BYTES", 10_000)
    with serving(lambda _: answer) as (url, _), pytest.raises(ServerUnavailable, match=cause):
        fetch(url)


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(ogc, "SECONDS", 0.1)
    given_up = threading.Event()
    with serving(lambda _: given_up.wait(30) and page([])) as (url, _):
        with pytest.raises(ServerUnavailable, match="did not answer"):
            fetch(url)
        given_up.set()


def test_only_a_plain_collection_address_is_taken():
    plain = "https://maps.example.org/collections/places"
    assert ogc.collection_url(f" {plain}/items/ ") == plain
    for text in ("", "https://maps.example.org", f"{plain}?key=1", plain.replace("https", "ftp"), "http://[/"):
        with pytest.raises(InputError):
            ogc.collection_url(text)
