"""The only way to a product's comparison with the raw data. Only the provider's own report may import it."""

from collections.abc import Callable
from pathlib import Path

from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.fidelity import RawData, Report


def comparisons() -> dict[str, Callable[[RawData, Path], Report]]:
    return {name: product.compare_with_raw for name, product in PRODUCTS.items() if product.compare_with_raw}
