"""How pages show what a buyer chose."""

from django import template

from marketplace.orders.models import Goods
from marketplace.orders.option_words import options_in_words
from marketplace.orders.quotes import Quote
from mechanisms.schema.period_spellings import read_days

register = template.Library()


@register.filter
def its_options(goods: Quote | Goods) -> str:
    return options_in_words(goods.options, goods.product) or "Defaults"


@register.filter
def period_in_words(period: str) -> str:
    return read_days(period).in_words()
