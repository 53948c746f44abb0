"""A file as columns of text, and the rules by which each cell is read."""
