"""What a provider needs for a first query: the categories of its table, and a call that finds a place."""

import json
import shlex
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from django.utils import timezone

from marketplace.datasets.ground import places_of
from marketplace.datasets.models import Dataset
from marketplace.gateway.models import Gateway
from mechanisms.errors import InputError
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Place
from mechanisms.lbs.anonymizer.messages import Query, folded

MOST_CATEGORIES = 300  # a column of free text would otherwise fill the page


@dataclass(frozen=True)
class Table:
    categories: list[tuple[str, int]]
    """With their numbers of places, most first."""
    unlisted: int
    example: Place | None
    """One in the box, of as common a category as can be."""


def table_of(gateway: Gateway) -> Table | None:
    """None if it answers from no table, or the file cannot be read."""
    dataset = gateway.dataset
    if not (gateway.uses_table and dataset.places_key):
        return None
    try:
        return _summary(dataset, dataset.places_key, _box(gateway))
    except (InputError, OSError):
        return None


def call(gateway: Gateway, table: Table | None, secret: str | None) -> str:
    """A shell command. A category is a user's text, so the body is quoted."""
    west, south, east, north = _box(gateway)
    position = {"latitude": round((south + north) / 2, 6), "longitude": round((west + east) / 2, 6)}
    query: dict[str, object] = {"nearest": 5}
    if place := table and table.example:
        position = {"latitude": place.latitude, "longitude": place.longitude}
        query = {"category": place.category, "radius": 500} if _can_be_asked(place.category) else {"radius": 500}
    body = {"id": "person-1", "time": f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}", "position": position, "query": query}
    lines = ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in body.items())
    url = f"http://127.0.0.1:{settings.STOA_GATEWAY_PORT or 'PORT'}/api/v1/datasets/{gateway.dataset_id}/gateway/query/"
    header = f'"Authorization: Bearer {secret or "$STOA_GATEWAY_TOKEN"}"'
    return f"curl {url} \\\n  -H {header} --json " + shlex.quote(f"{{\n{lines}}}")


@lru_cache(maxsize=32)
def _summary(dataset: Dataset, key: str, box: tuple[float, float, float, float]) -> Table:
    """A large table takes seconds to read. A replaced one has another `key`."""
    places = places_of(dataset)
    assert places
    spellings = Counter(place.category for place in places.all)
    names: dict[str, str] = {}
    counts = Counter[str]()
    for spelling, count in spellings.most_common():
        if _can_be_asked(spelling):
            counts[names.setdefault(folded(spelling), spelling)] += count
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    inside = places.within(*box)
    middle = len(inside) // 2  # they run from south to north, and an edge would make a poor example
    example = max(inside[middle:] + inside[:middle], key=lambda place: counts[place.category], default=None)
    return Table(ranked[:MOST_CATEGORIES], len(ranked[MOST_CATEGORIES:]), example)


def _box(gateway: Gateway) -> tuple[float, float, float, float]:
    box = Box.of(gateway.dataset.require_schema())
    return box.west, box.south, box.east, box.north


def _can_be_asked(category: str) -> bool:
    try:
        Query(category=category, nearest=1)
    except ValueError:
        return False
    return True
