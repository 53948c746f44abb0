"""How a gateway's queries ended: counted in memory, written in batches, and summed for its provider."""

import threading
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Sum
from django.utils import timezone

from marketplace.gateway.models import Gateway, Hour

WRITE_SECONDS = 5  # longer writes less often, and loses more counts in a crash
_OUTCOMES = ("hits", "waits", "fallbacks", "failures")


class Tally:
    def __init__(self) -> None:
        self._unwritten: defaultdict[UUID, Counter[str]] = defaultdict(Counter)
        self._lock = threading.Lock()

    def answered(self, dataset: UUID, from_cache: bool, fallback: bool) -> None:
        with self._lock:
            counts = self._unwritten[dataset]
            counts["hits" if from_cache else "waits"] += 1
            counts["fallbacks"] += fallback

    def failed(self, dataset: UUID) -> None:
        with self._lock:
            self._unwritten[dataset]["failures"] += 1

    def write(self) -> None:
        """What cannot be written now is kept for the next time."""
        with self._lock:
            batch, self._unwritten = self._unwritten, defaultdict(Counter)
        try:
            if batch:
                _add(batch)
        except Exception:
            with self._lock:
                for dataset, counts in batch.items():
                    self._unwritten[dataset].update(counts)
            raise


def counts_of(gateway: Gateway) -> dict[str, dict[str, int]]:
    sums = {outcome: Sum(outcome, default=0) for outcome in _OUTCOMES}
    last_day = gateway.hours.filter(start__gt=_this_hour() - timedelta(days=1))
    return {"last_day": last_day.aggregate(**sums), "in_all": gateway.hours.aggregate(**sums)}


@transaction.atomic
def _add(batch: dict[UUID, Counter[str]]) -> None:
    for gateway in Gateway.objects.filter(dataset__in=batch):
        hour, _ = Hour.objects.get_or_create(gateway=gateway, start=_this_hour())
        more = {outcome: F(outcome) + count for outcome, count in batch[gateway.dataset_id].items()}
        Hour.objects.filter(pk=hour.pk).update(**more)


def _this_hour() -> datetime:
    return timezone.now().replace(minute=0, second=0, microsecond=0)
