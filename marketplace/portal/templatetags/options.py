"""How pages show what a buyer chose."""

from django import template

from marketplace.orders.models import Goods
from marketplace.orders.option_words import options_in_words
from marketplace.orders.quotes import Quote
from marketplace.subscriptions.models import Subscription
from mechanisms.schema.period_spellings import read_days

register = template.Library()


@register.filter
def its_options(goods: Quote | Goods | Subscription) -> str:
    return options_in_words(goods.options, goods.product) or "Defaults"


@register.filter
def days(period: str | None) -> str:
    return read_days(period).in_words() if period else ""
