"""DP-WHERE, the model of Mir, Isaacman, Cáceres, Martonosi and Wright (IEEE Big Data 2013)."""

from mechanisms.products.synthetic_mobility.where.fitting import check, fit
from mechanisms.products.synthetic_mobility.where.model import WhereModel

__all__ = ["WhereModel", "check", "fit"]
