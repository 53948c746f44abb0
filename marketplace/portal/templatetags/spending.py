"""What is left of a budget, its burn-down chart, and who spent what."""

from datetime import datetime
from typing import Any

from django import template
from django.utils import timezone

from marketplace.accounts.models import User
from marketplace.datasets.presets import certainty
from marketplace.ledger.models import Ledger
from marketplace.ledger.queries import BudgetSummary
from marketplace.operations import budgets
from marketplace.portal.templatetags.portal import exact, percent

register = template.Library()
_WIDTH, _HEIGHT = 600, 100

register.filter(certainty)


@register.filter
def share(part: float) -> str:
    """Where δ is above 0, even a sliver pays for an order, so it must not read as nothing."""
    return "under 0.1%" if 0 < part < 0.001 else percent(part)


@register.filter
def orders_left(budget: BudgetSummary) -> str:
    if not (count := budget.orders_left):
        return "No order"
    return f"{count:,} order{'s' * (count > 1)} of ε\N{NO-BREAK SPACE}{exact(budget.order_epsilon)}"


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
