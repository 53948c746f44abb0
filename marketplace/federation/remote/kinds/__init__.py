"""The two sides of an order between nodes."""
