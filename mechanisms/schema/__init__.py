"""What a data set is: its columns, its person, and what of them is public."""
