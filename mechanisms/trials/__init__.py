"""Runs on the user's own machine, for `stoa try` and `stoa audit`."""
