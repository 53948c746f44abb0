"""Schemas, ingest and partitioned storage."""
