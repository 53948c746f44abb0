import logging
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core import mail
from django.db import transaction
from django.test import TestCase

from marketplace.federation.peers.refusals import PeerUnreachable
from marketplace.jobs.leases import Lease
from tests.system.prying.world import build


class Log(logging.Handler):
    text = ""

    def emit(self, record):
        self.text += self.format(record) + "\n"


@contextmanager
def undone_afterwards():
    block = transaction.atomic()
    block._from_testcase = True  # as Django marks its own, or the journal would refuse to write inside it
    with block:
        yield
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def world_with(django_db_setup, django_db_blocker):
    """For a world that a module's tests share. `outside` gathers what leaves it, and no peer is ever called."""

    def unreachable(peer, *_):
        raise PeerUnreachable(f"{peer} did not answer.")

    @contextmanager
    def opened(**options):
        outside = SimpleNamespace(log=Log(), messages=[])
        with django_db_blocker.unblock(), undone_afterwards(), pytest.MonkeyPatch.context() as patch:
            patch.setattr("marketplace.federation.peers.client._exchange", unreachable)
            patch.setattr("marketplace.jobs.broker.send", lambda *message: outside.messages.append(message))
            # A renewal would wait for this commit.
            patch.setattr("marketplace.jobs.services.LEASE", Lease(timedelta(hours=2), timedelta(hours=1)))
            patch.setattr("mechanisms.products.synthetic_table.relations._FINAL_STEPS", 25)
            patch.setattr(logging.root, "handlers", [outside.log])
            patch.setattr(mail, "outbox", [])
            with TestCase.captureOnCommitCallbacks(execute=True):
                world = build(**options)
            world.outside, outside.mail = outside, list(mail.outbox)
            yield world

    return opened
