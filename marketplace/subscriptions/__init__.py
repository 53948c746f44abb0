"""Standing orders, which are placed for each new version of a data set."""
