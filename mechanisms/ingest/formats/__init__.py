"""The kinds of file that are read, one reader for each."""
