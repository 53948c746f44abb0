"""Draws a release with its product's own page, or else with the plain one."""

from importlib import import_module
from pathlib import Path

from django.http import HttpRequest
from django.template.loader import render_to_string

from marketplace.orders.models import Release
from marketplace.portal.products.files import OwnedFiles
from mechanisms.products.registry import find_product

_PLAIN_ROWS = 10


def picture(files: OwnedFiles, request: HttpRequest) -> str | None:
    """None for a peer's files that cannot be drawn. They may hold anything, and the page must still offer them."""
    try:
        return _drawn(files, request)
    except Exception:
        if files.release.origin != Release.Origin.PEER:
            raise
        return None


def _drawn(files: OwnedFiles, request: HttpRequest) -> str:
    release, product = files.release, find_product(files.release.product)
    folder = Path(__file__).parent / product.name.replace("-", "_")
    if not (folder / "page.html").exists():
        tables = {name: files.rows(name, _PLAIN_ROWS) for name in product.tables(files.schema, release.options)}
        return render_to_string("products/plain.html", {"tables": tables.items()}, request)
    found = import_module(f"{__package__}.{folder.name}.page").context(files) if (folder / "page.py").exists() else {}
    return render_to_string(f"products/{folder.name}/page.html", {"release": release, "found": found}, request)
