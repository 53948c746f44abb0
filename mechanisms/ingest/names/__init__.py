"""What columns' names suggest."""
