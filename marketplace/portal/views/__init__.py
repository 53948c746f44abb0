"""One module for each job that a user comes to do."""
