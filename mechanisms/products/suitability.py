"""Which products can be made from a public schema, with some choice of options."""

from typing import Any

from mechanisms.errors import InputError
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.shared.labels import LabelOptions, require_labels
from mechanisms.releases.contract import Product
from mechanisms.schema.model import Schema


def require_suited(product: Product[Any, Any], schema: Schema) -> None:
    """A refusal that blames the product stands whatever the options. Any other is for the buyer to correct."""
    try:
        if schema.kind in product.takes and issubclass(product.options, LabelOptions):
            require_labels(schema)
        else:
            product.parse_options({}, schema)
    except InputError as error:
        if error.field == "product":
            raise


def why_not(product: Product[Any, Any], schema: Schema) -> str:
    """Blank if it can be made."""
    try:
        require_suited(product, schema)
    except InputError as error:
        return str(error)
    return ""


def suited_products(schema: Schema) -> list[str]:
    return [name for name, product in PRODUCTS.items() if not why_not(product, schema)]
