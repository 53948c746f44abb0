import pytest
from django.core.exceptions import ImproperlyConfigured

from marketplace.core.tiles import chosen_tiles


@pytest.mark.parametrize(
    ("url", "host", "source"),
    [
        ("https://tiles.example.org/{z}/{x}/{y}{r}.png?key=a;b", "tiles.example.org", "https://tiles.example.org"),
        ("https://{s}.tile.example.org/{z}/{x}/{y}.png", "tile.example.org", "https://*.tile.example.org"),
        ("http://tiles.example.org:8080/{z}/{x}/{-y}", "tiles.example.org:8080", "http://tiles.example.org:8080"),
        ("//tiles.example.org/{z}/{x}/{y}.png", "tiles.example.org", "tiles.example.org"),
        ("/tiles/{z}/{x}/{y}.png", "", ""),
    ],
)
def test_the_policy_and_the_viewer_are_told_the_host_alone(url, host, source):
    tiles = chosen_tiles({"STOA_TILE_URL": url})
    assert (tiles.host, tiles.source) == (host, source)


def test_openstreetmap_is_credited_for_its_own_tiles_alone():
    assert chosen_tiles({}).attribution == "© OpenStreetMap contributors"
    other = chosen_tiles({"STOA_TILE_URL": "/tiles/{z}/{x}/{y}.png"})
    assert (other.attribution, other.licence_url) == ("", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STOA_TILE_URL", "tiles.example.org/{z}/{x}/{y}.png"),
        ("STOA_TILE_URL", "https://tiles.example.org/"),
        ("STOA_TILE_URL", "https://tiles.example.org/{z}/{x}/{y}.png?key={key}"),
        ("STOA_TILE_URL", "https://tiles.example.org; script-src */{z}/{x}/{y}.png"),
        ("STOA_TILE_LICENCE_URL", "example.org/licence"),
    ],
)
def test_a_setting_that_could_not_work_is_refused_by_name(name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        chosen_tiles({name: value})
