"""How close a release came to the raw data. These figures are exact, so they are for the provider alone."""
