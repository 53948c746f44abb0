"""Trade between nodes."""
