"""The product `synthetic-table`."""
