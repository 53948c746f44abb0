"""Quotes, orders and the releases that fill them."""
