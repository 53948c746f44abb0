"""The product `lbs-cache`."""
