"""The way from an order form to a free draw."""

from django import template
from django.urls import reverse
from django.utils.http import urlencode

from marketplace.orders.draws import Draw

register = template.Library()


@register.filter
def first_step(draw: Draw) -> str:
    """A resale hands its query on to its order's page, which offers the draw."""
    if draw.is_owned:
        return f"{reverse('portal:derive', args=[draw.release.pk, draw.release.product])}?{urlencode(draw.options)}"
    return f"{reverse('portal:resale', args=[draw.release.pk])}?{urlencode({'then': 'draw', **draw.options})}"
