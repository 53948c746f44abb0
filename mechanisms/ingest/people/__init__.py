"""Finding out who the person is in a table."""
