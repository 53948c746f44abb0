"""Refusing an order that asks for more people than a data set has."""

from mechanisms.errors import InputError


def check_k(k: int, people: int, default: int, outcome: str) -> None:
    """A noisy head count cannot tell a handful of people from none, so a k up to the `default` always passes."""
    if k > (most := max(people, default)):
        raise InputError(
            f"k: This data set has about {people:,} people, so with k={k:,} {outcome}. Choose at most {most:,}.",
            "options",
        )
