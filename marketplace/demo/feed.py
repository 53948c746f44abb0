"""A generated shop's sales, in a file for each month. Nobody in them is real."""

import calendar
from datetime import date

import numpy as np

from marketplace.demo.examples import Example
from mechanisms.schema.model import Schema

MONTHS = 6
_YEAR, _CUSTOMERS = 2024, 6_000
# A customer's purchases in January, and how much that grows each month.
_DEPARTMENTS = {"books": (0.6, 0.0), "clothes": (0.7, -0.09), "garden": (0.3, 0.25)}


def last_day(month: int) -> date:
    return date(_YEAR, month, calendar.monthrange(_YEAR, month)[1])


def sales(month: int) -> Example:
    """The schema is January's, which each later version widens by its own days."""
    january = {"minimum": f"{_YEAR}-01-01", "maximum": str(last_day(1))}
    fields = [
        {"name": "customer", "type": "integer"},
        {"name": "day", "type": "date", "constraints": january},
        {"name": "department", "constraints": {"enum": list(_DEPARTMENTS)}},
        {"name": "amount", "type": "number", "constraints": {"minimum": 0, "maximum": 150}},
    ]
    rng, end, lines = np.random.default_rng(month), last_day(month), ["customer,day,department,amount"]
    for department, (rate, growth) in _DEPARTMENTS.items():
        customers = np.repeat(np.arange(_CUSTOMERS), rng.poisson(rate * (1 + growth) ** (month - 1), _CUSTOMERS))
        days, amounts = rng.integers(end.day, size=len(customers)) + 1, rng.lognormal(3, 0.5, len(customers))
        for customer, day, amount in zip(customers, days, amounts, strict=True):
            lines.append(f"{customer},{end:%Y-%m}-{day:02},{department},{amount:.2f}")
    schema = Schema.parse({"fields": fields, "privacy": {"person": "customer"}})
    description = "An imaginary shop adds a file each month. A program generated it; no row describes a real person."
    title = "Example monthly sales (generated data)"
    return Example(title, description, schema, f"sales-{end:%Y-%m}.csv", "\n".join([*lines, ""]).encode())
