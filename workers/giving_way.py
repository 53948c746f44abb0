"""Cutting a job short when it must make room for others."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db import connection

from marketplace.jobs import services as jobs
from marketplace.jobs import turns
from marketplace.jobs.leases import heartbeat
from marketplace.jobs.models import Job

CHECK_EVERY = timedelta(seconds=0.5)


def run_until_it_gives_way(job: Job, do: Callable[[Job], None]) -> None:
    """The job is handed back before it is interrupted, so whatever it makes of the exception, it can record nothing."""
    is_running = True

    def interrupt(*_: object) -> None:
        if is_running:
            raise jobs.Interrupted

    def check() -> None:
        if turns.give_way(job):
            signal.pthread_kill(main_thread, signal.SIGUSR2)
            jobs.call_workers()  # a library may take a while to return, and another process may be free

    main_thread = threading.get_ident()
    signal.signal(signal.SIGUSR2, interrupt)
    with heartbeat(check, CHECK_EVERY), suppress(jobs.Interrupted):
        try:
            do(job)
        except jobs.Interrupted:
            connection.close()  # it may have been cut off in the middle of a query
        finally:
            is_running = False
