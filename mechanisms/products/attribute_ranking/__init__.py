"""Which attributes drive a label, and how sure that is."""
