"""From a provider's file to stored partitions. All that it learns of a file is for the provider alone."""
