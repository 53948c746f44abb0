"""A joint order, and each of its parts."""
