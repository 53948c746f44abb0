"""What a buyer says that a release is for. Stoa records it and shows it, and cannot check that it is true."""

from marketplace.orders.quotes import Quote
from mechanisms.errors import InputError

MAX_PURPOSE = 1000


def parse(given: str | None) -> str:
    purpose = (given or "").replace("\r\n", "\n").strip()
    if len(purpose) > MAX_PURPOSE or "\0" in purpose:
        raise InputError(f"purpose must be text of at most {MAX_PURPOSE:,} characters.", "purpose")
    return purpose


def require(offered: Quote) -> None:
    if offered.needs_purpose and not offered.purpose:
        raise InputError("The provider requires a purpose. Say what you will use the release for.", "purpose")


def clause(purpose: str) -> str:
    """To end a line of the audit log."""
    return f". Purpose: {purpose}" if purpose else ""
