"""Lifetime privacy budgets, and the record of what spent them."""
