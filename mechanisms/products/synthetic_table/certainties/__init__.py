"""Learns which combinations of values no row has, so that no made-up row has them."""
