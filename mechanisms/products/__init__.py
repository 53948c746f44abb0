"""One folder for each product, and the registry that lists them."""
