"""A ledger's burn-down chart, and who spent what."""

from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone

from marketplace.accounts.models import User
from marketplace.ledger.models import Ledger
from marketplace.oversight import budgets

register = template.Library()
_WIDTH, _HEIGHT = 600, 100


@register.inclusion_tag("portal/_spending.html")
def spending(ledger: Ledger, user: User, most_spenders: int | None = None) -> dict[str, Any]:
    left, opened = budgets.burn_down(ledger), _minute(ledger.created_at)
    minutes = _minute(timezone.now()) - opened + 2
    # One step a column, so that a busy ledger's picture is no larger than a quiet one's.
    steps = {round(_WIDTH * (_minute(when) - opened + 1) / minutes): share for when, share in left}
    line = "".join(f"H{x}V{_HEIGHT * (1 - share):.1f}" for x, share in steps.items())
    spenders = budgets.spenders(ledger)
    return {
        "user": user,
        "ledger": ledger,
        "line": f"M0 0{line}H{_WIDTH}",
        "warning": round(_HEIGHT * budgets.WARNING_SHARE),
        "left": left[-1][1] if left else 1,
        "charges": len(left),
        "spenders": spenders[:most_spenders],
        "others": len(spenders) - len(spenders[:most_spenders]),
    }


def _minute(moment: datetime) -> int:
    """No finer, since how long a listing took depends on the data."""
    return int(moment.timestamp() // 60)
