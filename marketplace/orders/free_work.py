"""Releases that cost neither credits nor budget still take a worker and disk, so their rate is limited."""

import math
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from marketplace.core.errors import RateLimited
from marketplace.orders.models import Order

_HOUR = timedelta(hours=1)
_IS_FREE = Q(kind=Order.Kind.DERIVED) | Q(price_cents=0, budget_hold=None, stage__isnull=False)


def limit_free_work(order: Order) -> None:
    now, most = timezone.now(), settings.STOA_DERIVATIONS_PER_HOUR
    times = list(order.buyer.orders.filter(_IS_FREE, created_at__gt=now - _HOUR).values_list("created_at", flat=True))
    if len(times) >= most:
        wait = math.ceil((min(times, default=now) + _HOUR - now).total_seconds())
        raise RateLimited(f"An organisation may derive {most} releases an hour. Try again in {wait} seconds.", wait)
