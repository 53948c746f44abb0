"""Which products can be made from a public schema, with some choice of options."""

from typing import Any

from mechanisms.errors import InputError
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.contract import Product
from mechanisms.schema.model import Schema


def require_suited(product: Product[Any, Any], schema: Schema) -> None:
    product.check_kind(schema)
    product.options.check_schema(schema)


def why_not(product: Product[Any, Any], schema: Schema) -> str:
    """Blank if it can be made."""
    try:
        require_suited(product, schema)
    except InputError as error:
        return str(error)
    return ""


def suited_products(schema: Schema) -> list[str]:
    return [name for name, product in PRODUCTS.items() if not why_not(product, schema)]
