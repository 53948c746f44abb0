"""Draws a release with its product's own page, or else with the plain one."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from django.http import HttpRequest
from django.template.loader import render_to_string

from marketplace.orders.models import Release
from marketplace.orders.series import Instalment
from marketplace.portal.pages import Request
from marketplace.portal.products.files import OwnedFiles
from mechanisms.products.registry import find_product

_PLAIN_ROWS = 10


def picture(files: OwnedFiles, request: HttpRequest) -> str | None:
    return _unless_foreign(files.release, lambda: _drawn(files, request))


def picture_over_time(series: Sequence[Instalment], request: Request) -> str | None:
    """Empty unless the product has a `series.py`, with a `series.html` for its `context`."""
    release = series[0].release
    folder = _folder_of(release)
    if not (folder / "series.py").exists():
        return ""

    def draw() -> str:
        found = import_module(f"{__package__}.{folder.name}.series").context(series, request.user)
        return render_to_string(f"products/{folder.name}/series.html", {"found": found}, request)

    return _unless_foreign(release, draw)


def _folder_of(release: Release) -> Path:
    return Path(__file__).parent / release.product.replace("-", "_")


def _unless_foreign(release: Release, draw: Callable[[], str]) -> str | None:
    """None for a peer's files that cannot be drawn. They may hold anything, and the page must still offer them."""
    try:
        return draw()
    except Exception:
        if release.origin != Release.Origin.PEER:
            raise
        return None


def _drawn(files: OwnedFiles, request: HttpRequest) -> str:
    release, product = files.release, find_product(files.release.product)
    folder = _folder_of(release)
    if not (folder / "page.html").exists():
        tables = {name: files.rows(name, _PLAIN_ROWS) for name in product.tables(files.schema, release.options)}
        return render_to_string("products/plain.html", {"tables": tables.items()}, request)
    found = import_module(f"{__package__}.{folder.name}.page").context(files) if (folder / "page.py").exists() else {}
    return render_to_string(f"products/{folder.name}/page.html", {"release": release, "found": found}, request)
