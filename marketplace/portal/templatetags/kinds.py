from django import template

from marketplace.orders.kinds.registry import kind_of

register = template.Library()
register.filter("kind", kind_of)
