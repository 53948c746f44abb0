"""The product `decision-tree`."""
