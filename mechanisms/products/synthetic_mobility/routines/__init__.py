"""The default method: where people are, when, and in which role (at home, at work or elsewhere)."""
