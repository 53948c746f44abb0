"""The only way to a product's comparison with the raw data. Only the provider's own report may import it."""

from mechanisms.products.registry import PRODUCTS

COMPARISONS = {name: product.compare_with_raw for name, product in PRODUCTS.items() if product.compare_with_raw}
