"""A location server that is an OGC API Features collection. It gives every place in a box, or fails."""

import time
from typing import Annotated, Any, Literal

import httpx
import pydantic

from mechanisms.downloads import DIRECT, Allowance
from mechanisms.errors import InputError
from mechanisms.geo.earth import Bounds
from mechanisms.geo.places import Place
from mechanisms.lbs.places import ServerUnavailable

PAGE_SIZE = 1_000  # larger takes fewer requests, where the server allows it
MAX_TEXT = 1_000
MAX_PAGES = 200
MAX_BYTES = 32 * 2**20
SECONDS = 10.0  # for all of a region's pages: longer bears slower servers, while a person waits


class _Point(pydantic.BaseModel):
    type: Literal["Point"]
    coordinates: Annotated[list[pydantic.FiniteFloat], pydantic.Field(min_length=2)]


class _Feature(pydantic.BaseModel):
    id: str | int | None = None
    geometry: _Point | None
    properties: dict[str, Any] | None = None


class _Link(pydantic.BaseModel):
    href: str
    rel: str = ""
    type: str = "application/geo+json"


class _Page(pydantic.BaseModel):
    features: list[_Feature]
    links: list[_Link] = []
    matched: int | None = pydantic.Field(None, alias="numberMatched")


def collection_url(text: str) -> str:
    """The address of a collection, which may be given as that of its items."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    path = url.path.rstrip("/").removesuffix("/items")
    if url.scheme not in ("http", "https") or not url.host or path.split("/")[-2:-1] != ["collections"]:
        raise InputError("url must name a collection, such as https://maps.example.org/collections/places.", "url")
    if url.userinfo or url.query or url.fragment:
        raise InputError('url must have no user name, password, "?" or "#". Remove that part.', "url")
    return str(url).rstrip("/").removesuffix("/items")


class OgcServer:
    """Only the box goes out."""

    def __init__(self, url: str, name_property: str = "name", category_property: str = "category") -> None:
        self._items = httpx.URL(f"{url}/items")
        self._properties = (name_property, category_property)
        self._client = httpx.Client(**DIRECT)
        self._client.headers["Accept"] = "application/geo+json, application/json"

    def fetch(self, bbox: Bounds) -> list[Place]:
        try:
            features = self._features(bbox)
        except httpx.TimeoutException:
            raise _unavailable(f"did not answer within {SECONDS:g} seconds") from None
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError):  # the last is for a client that was just closed
            raise _unavailable("cannot be reached") from None
        except pydantic.ValidationError:
            raise _unavailable("sent something other than GeoJSON points") from None
        west, south, east, north = bbox
        return [
            place
            for feature in features
            if (place := self._place(feature)) and west <= place.longitude <= east and south <= place.latitude <= north
        ]

    def close(self) -> None:
        self._client.close()

    def _features(self, bbox: Bounds) -> list[_Feature]:
        box = ",".join(str(float(edge)) for edge in bbox)
        url = self._items.copy_with(params={"bbox": box, "limit": PAGE_SIZE})
        deadline, matched = time.monotonic() + SECONDS, 0
        room = Allowance(MAX_BYTES, _unavailable(f"sent more than {MAX_BYTES:,} bytes for one region"))
        found: dict[object, _Feature] = {}
        for _ in range(MAX_PAGES):
            page = _Page.model_validate_json(self._read(url, deadline, room))
            matched = max(matched, page.matched or 0)
            for feature in page.features:
                found[object() if feature.id is None else feature.id] = feature
            onward = sorted((link for link in page.links if link.rel == "next"), key=lambda one: "json" not in one.type)
            if not onward:
                if len(found) < matched:
                    raise _unavailable("sent only some of the places that it found")
                return list(found.values())
            url = self._within_collection(url.join(onward[0].href))
        raise _unavailable(f"has more than {MAX_PAGES} pages for one region")

    def _within_collection(self, url: httpx.URL) -> httpx.URL:
        same_host = (url.scheme, url.netloc) == (self._items.scheme, self._items.netloc)
        if not same_host or url.userinfo or not url.path.startswith(self._items.path):
            raise _unavailable("links its next page to an address that is not allowed")
        return url

    def _read(self, url: httpx.URL, deadline: float, room: Allowance) -> bytearray:
        body = bytearray()
        with self._client.stream("GET", url, timeout=_time_left(deadline)) as response:
            if response.status_code != httpx.codes.OK:
                raise _unavailable(f"answered with status {response.status_code}")
            for chunk in room.chunks(response):
                body += chunk
                _time_left(deadline)
        return body

    def _place(self, feature: _Feature) -> Place | None:
        if feature.geometry is None:
            return None
        longitude, latitude = feature.geometry.coordinates[:2]
        values = ((feature.properties or {}).get(key) for key in self._properties)
        name, category = ("" if value is None else str(value) for value in values)
        identifier = f"{category}/{name}@{latitude},{longitude}" if feature.id is None else str(feature.id)
        if max(map(len, (identifier, name, category))) > MAX_TEXT:
            raise _unavailable(f"sent an id, a name or a category of over {MAX_TEXT:,} characters")
        return Place(identifier, name, category, latitude, longitude)


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise httpx.TimeoutException("The deadline passed.")
    return left


def _unavailable(cause: str) -> ServerUnavailable:
    return ServerUnavailable(f"The location server {cause}. Try again, and tell an admin if it happens again.")
