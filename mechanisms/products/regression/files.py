"""The file of a release, as its writer, its page and the provider's report know it."""

from typing import NamedTuple

FILE = "coefficients.csv"


class Line(NamedTuple):
    term: str
    estimate: float
    low: float
    high: float
