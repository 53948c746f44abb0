"""Data sets, from upload to listing, and their versions."""
