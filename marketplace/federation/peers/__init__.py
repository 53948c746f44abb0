"""Other nodes: who they are, what they list, and the orders that pass between us."""
