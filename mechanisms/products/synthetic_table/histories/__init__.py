"""People with several rows: the person first, and then each row given the person and the row before."""
