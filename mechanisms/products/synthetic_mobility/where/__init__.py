"""DP-WHERE, the model of Mir, Isaacman, Cáceres, Martonosi and Wright (IEEE Big Data 2013)."""
