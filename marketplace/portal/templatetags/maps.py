"""The map that releases share, and the offer of streets under any map."""

from typing import Any

from django import template
from django.conf import settings
from django.http import HttpRequest

from marketplace.core.safeguards import allow_images_from
from marketplace.orders.models import Release
from mechanisms.geo.frame import Box

register = template.Library()


@register.filter
def has_file(release: Release, name: str) -> bool:
    return release.files.filter(name=name).exists()


@register.inclusion_tag("portal/_map.html")
def release_map(release: Release, request: HttpRequest) -> dict[str, Any]:
    """An empty map of the box, for a product's script to draw on with `ReleaseMap` from map.js."""
    return {"release": release, "request": request, "box": Box.of(release.version.schema)}


@register.inclusion_tag("portal/_streets.html")
def street_offer(request: HttpRequest) -> dict[str, Any]:
    """Only a page that makes this offer may load the tile server's images."""
    if tiles := settings.STOA_TILES:
        allow_images_from(tiles.source, request)
    return {"tiles": tiles}
