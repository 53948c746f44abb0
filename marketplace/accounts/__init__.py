"""Users, organisations and API tokens."""
