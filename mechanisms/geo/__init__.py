"""Boxes, distances, zones and traces."""
