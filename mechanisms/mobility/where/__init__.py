"""DP-WHERE, the model of Mir, Isaacman, Cáceres, Martonosi and Wright (IEEE Big Data 2013)."""

from mechanisms.mobility.where.fitting import check, fit
from mechanisms.mobility.where.model import WhereModel

__all__ = ["WhereModel", "check", "fit"]
