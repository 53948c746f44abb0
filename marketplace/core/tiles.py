"""The street background that maps offer, as the operator has set it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from django.core.exceptions import ImproperlyConfigured

# Leaflet puts a, b or c for {s}. An address with no host is on the node itself, as behind a proxy.
_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?:)?//(?P<varying>[\w-]*\{s\}[\w-]*\.)?(?P<host>[\w.-]+(?::\d+)?))?/(?!/)\S*", re.ASCII
)


@dataclass(frozen=True)
class Tiles:
    url: str
    attribution: str
    licence_url: str

    def __post_init__(self) -> None:
        blanks = set(re.findall(r"\{(.*?)\}", self.url)) - {"s", "r"}
        if not _ADDRESS.fullmatch(self.url) or blanks not in ({"z", "x", "y"}, {"z", "x", "-y"}):
            raise ImproperlyConfigured(
                "STOA_TILE_URL is not an address of map tiles. Give one such as "
                "https://tiles.example.org/{z}/{x}/{y}.png, or leave it empty to offer no streets."
            )
        if self.licence_url and not self.licence_url.startswith(("https://", "http://")):
            raise ImproperlyConfigured("STOA_TILE_LICENCE_URL is not a web address. Start it with https://.")

    @property
    def host(self) -> str:
        """Who sees a viewer's requests. Empty if that is the node."""
        return self._part("host")

    @property
    def source(self) -> str:
        """The host, as a content security policy names it."""
        scheme = self._part("scheme")
        return f"{scheme and f'{scheme}//'}{self._part('varying') and '*.'}{self.host}"

    def _part(self, name: str) -> str:
        found = _ADDRESS.fullmatch(self.url)
        assert found
        return found[name] or ""


OPENSTREETMAP = Tiles(
    "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    "© OpenStreetMap contributors",
    "https://www.openstreetmap.org/copyright",
)


def chosen_tiles(environment: Mapping[str, str]) -> Tiles | None:
    url = environment.get("STOA_TILE_URL", OPENSTREETMAP.url).strip()
    usual = (OPENSTREETMAP.attribution, OPENSTREETMAP.licence_url) if url == OPENSTREETMAP.url else ("", "")
    attribution = environment.get("STOA_TILE_ATTRIBUTION") or usual[0]
    return Tiles(url, attribution, environment.get("STOA_TILE_LICENCE_URL") or usual[1]) if url else None
