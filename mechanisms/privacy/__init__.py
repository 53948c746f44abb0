"""Budgets, noise, the curator and the replay audit."""
