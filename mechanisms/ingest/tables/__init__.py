"""Staging a table's rows, and grouping them by person."""
