"""Measuring once: the stages that a version keeps, and the orders that rest on them."""
