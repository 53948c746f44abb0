"""What a comparison with the raw data says."""

import pydantic


class Figure(pydantic.BaseModel):
    name: str
    value: float
    explanation: str = ""


class Report(pydantic.BaseModel):
    figures: list[Figure]
    columns: list[Figure] = []
    """Each column's own error, where the product has columns."""
