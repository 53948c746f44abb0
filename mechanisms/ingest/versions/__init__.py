"""Changing a listed data set: later files, wider domains and erasures."""
