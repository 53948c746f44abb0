"""A statement's amounts."""

from decimal import Decimal

from django import template

from marketplace.portal.templatetags.portal import credits

register = template.Library()


@register.filter
def signed(change: Decimal) -> str:
    if not change:
        return "No change"
    return ("+" if change > 0 else "\N{MINUS SIGN}") + credits(abs(change))
