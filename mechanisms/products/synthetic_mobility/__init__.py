"""The product `synthetic-mobility`."""
