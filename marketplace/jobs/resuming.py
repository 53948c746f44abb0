"""Finishing paid work whose questions have changed since it began, as they may in an upgrade."""

from collections.abc import Callable
from typing import TypeVar

from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.journal import DatabaseJournal
from mechanisms.privacy.curator import ChangedQueryError

T = TypeVar("T")


def resume(job: Job, journal: DatabaseJournal, measure: Callable[[], T]) -> T:
    """Replay as far as the questions are the same, and set the other answers aside. None may have left this node.

    Whether a step's question is the same depends on earlier answers alone, and never on its own. So each answer in
    use is one fresh draw for the question that is asked, given those before it, and the result has exactly the
    distribution of one run. Only the job's holder can set answers aside or publish, so one run is all that is seen.
    """
    while True:
        try:
            return measure()
        except ChangedQueryError as change:
            with jobs.holding(job):
                journal.set_aside_from(change.step)
