"""Finding the bounds and the far-off codes of a number or time column, through the curator."""
