"""The product `clusters`."""
