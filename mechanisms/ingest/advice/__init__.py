"""Detection, which only proposes a schema to the provider."""
