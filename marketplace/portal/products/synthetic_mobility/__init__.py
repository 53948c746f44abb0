"""The page of a `synthetic-mobility` release."""
