"""The page of a `zone-counts` release."""
