"""Orders between nodes, and the statements of what each owes the other."""
