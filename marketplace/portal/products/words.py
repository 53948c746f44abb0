"""Pieces of the sentences on a release's page."""

from collections.abc import Sequence


def joined(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)
