"""The kinds of order that need no other node."""
