"""A row is held until its `leased_until`. Its holder keeps moving that on, so it lapses only if the holder is gone."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import Error, connection
from django.db.models import Q, QuerySet
from django.utils import timezone


@dataclass(frozen=True)
class Lease:
    length: timedelta
    renewed_every: timedelta

    def end(self) -> datetime:
        return timezone.now() + self.length

    def renew(self, rows: QuerySet[Any]) -> bool:
        return bool(rows.update(leased_until=self.end()))

    def keeping(self, rows: QuerySet[Any]) -> AbstractContextManager[None]:
        return heartbeat(lambda: self.renew(rows), self.renewed_every)


def in_force(grace: timedelta = timedelta()) -> Q:
    return Q(leased_until__gte=timezone.now() - grace)


@contextmanager
def heartbeat(call: Callable[[], object], interval: timedelta) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(interval.total_seconds()):
            try:
                call()
            except Error:
                connection.close()
        connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
