"""Reading location records."""
