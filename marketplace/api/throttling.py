"""The rate limit on calls."""

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from rest_framework.throttling import UserRateThrottle


class CallsPerMinute(UserRateThrottle):
    """For a user with all their tokens, or for an address where a call needs none."""

    # Each web process counts for itself. The shared cache is a table, and would make every call a write.
    cache = LocMemCache("calls", {"OPTIONS": {"MAX_ENTRIES": 10_000}})

    def get_rate(self) -> str:
        return f"{settings.STOA_CALLS_PER_MINUTE}/minute"
