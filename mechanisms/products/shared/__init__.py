"""What several products have in common."""
