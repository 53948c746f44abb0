"""What a comparison with the raw data says."""

import numpy as np
import pydantic


class Figure(pydantic.BaseModel):
    name: str
    value: float
    explanation: str = ""


class Report(pydantic.BaseModel):
    figures: list[Figure]
    columns: list[Figure] = []
    """Each column's own error, where the product has columns."""


def misplaced(real: np.ndarray, copy: np.ndarray) -> float:
    """The total variation distance between two sets of counts."""
    return float(np.abs(real / max(real.sum(), 1) - copy / max(copy.sum(), 1)).sum() / 2)
