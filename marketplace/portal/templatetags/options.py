"""How pages show what a buyer chose."""

from django import template

from marketplace.orders.models import Goods
from marketplace.orders.option_words import options_in_words
from marketplace.orders.quotes import Quote

register = template.Library()


@register.filter
def its_options(goods: Quote | Goods) -> str:
    return options_in_words(goods.options, goods.product) or "Defaults"
