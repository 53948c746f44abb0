"""A data set's stored partitions."""
