"""Keeping users' text from being run by a spreadsheet."""

import re

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*\Z)")


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if _FORMULA.match(text) else text
