"""Runs in each process of a node under test, and reports its steps."""

import hashlib
import os
import re
import sys
import threading
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from celery.signals import celeryd_init, task_postrun, task_prerun
from django.apps import AppConfig
from django.core.files.storage import FileSystemStorage
from django.core.signals import request_finished, request_started
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from tests.system.crashes.steps import CHARGED_AFRESH, PLACED_TWICE, SECOND_CHARGE, SECOND_DRAW, SLOW_ROWS, Steps

steps = Steps(Path(os.environ["STOA_TEST_STEPS"]))
_thread = threading.local()
_PLUMBING = ("core.storage.", "jobs.services.holding", "jobs.services.finishing", "jobs.services.<lambda>")


class Hooks(AppConfig):
    name = "tests.system.crashes"

    def ready(self):
        from marketplace.jobs import broker

        request_started.connect(_begin_request)
        task_prerun.connect(_begin_task)
        request_finished.connect(_end)
        task_postrun.connect(_end)
        _step_before(BaseDatabaseWrapper, "_commit", "commit")
        _step_before(CursorWrapper, "_execute", "commit", only_if=_commits_at_once)
        _step_before(FileSystemStorage, "_save", "store")
        _step_before(FileSystemStorage, "delete", "delete")
        _step_before(broker, "send", "send")
        _name_steps_after_their_jobs()
        _plant_a_second_draw()
        _note_answers()
        _plant_a_second_charge()
        _plant_a_fresh_charge()
        _plant_a_second_order()
        _hold_slow_orders()
        if os.environ.get("STOA_TEST_HASTE"):
            _shorten_waits()


def _begin_request(environ, **_):
    path = re.sub("[0-9a-f-]{36}", "ID", environ["PATH_INFO"])
    _thread.work = environ["REQUEST_METHOD"] == "POST" and f"POST {path}"


def _begin_task(task, **_):
    _thread.work = task.name


def _name_steps_after_their_jobs():
    from marketplace.jobs import services as jobs
    from marketplace.jobs import turns

    def named(real, name):
        def call(*arguments):
            outer, _thread.work = getattr(_thread, "work", None), name(*arguments)
            try:
                return real(*arguments)
            finally:
                _thread.work = outer

        return call

    jobs.attempt = named(jobs.attempt, lambda job, *_: job.task)
    turns.take = named(turns.take, lambda _: "stoa.work")


def _end(**_):
    _thread.work = None


def _commits_at_once(cursor, sql, *_):
    return not cursor.db.in_atomic_block and sql.startswith(("INSERT", "UPDATE", "DELETE"))


def _step_before(owner, name, effect, only_if=lambda *_: True):
    real = getattr(owner, name)

    def stepping(*arguments, **named):
        if (work := getattr(_thread, "work", None)) and only_if(*arguments):
            steps.reach(f"{work}: {effect} in {_caller()}")
        return real(*arguments, **named)

    setattr(owner, name, stepping)


def _caller():
    frame = sys._getframe()
    while frame := frame.f_back:
        package, _, module = frame.f_globals["__name__"].partition(".")
        place = f"{module}.{frame.f_code.co_name}"
        if package == "marketplace" and not place.startswith(_PLUMBING):
            return f"{place}:{frame.f_lineno}"
    return "?"


def _note_answers():
    from marketplace.ledger.journal import DatabaseJournal

    def noting(real):
        def call(journal, step, *more):
            if entry := real(journal, step, *more):
                steps.note_answer(journal._charge.pk, step, hashlib.sha256(repr(entry.answer).encode()).hexdigest())
            return entry

        return call

    DatabaseJournal.read, DatabaseJournal.write = noting(DatabaseJournal.read), noting(DatabaseJournal.write)


def _plant_a_second_charge():
    """While the test asks for it, a listing that is tried again forgets that it was charged."""
    from marketplace.datasets import listings

    real = listings._charge_once

    def charge(upload, *rest):
        if steps.is_planted(SECOND_CHARGE):
            listings.Dataset.objects.filter(pk=upload.dataset_id).update(listing_charge=None)
        return real(upload, *rest)

    listings._charge_once = charge


def _plant_a_second_draw():
    """An order that is tried again ignores the answers in its journal."""
    from marketplace.ledger.journal import DatabaseJournal

    read, write = DatabaseJournal.read, DatabaseJournal.write

    def forgetful_write(journal, step, entry):
        standing = write(journal, step, entry)
        return entry if steps.is_planted(SECOND_DRAW) else standing

    DatabaseJournal.read = lambda journal, step: None if steps.is_planted(SECOND_DRAW) else read(journal, step)
    DatabaseJournal.write = forgetful_write


def _plant_a_fresh_charge():
    """An order overlooks the stages that it could rest on."""
    from marketplace.orders.reuse import planning

    real = planning.plan
    planning.plan = lambda runs, *rest: real(() if steps.is_planted(CHARGED_AFRESH) else runs, *rest)


def _plant_a_second_order():
    """A subscription places an order of which it keeps no record, and then the one that it owes."""
    from marketplace.orders import services as orders

    real = orders.place

    def place(by, request, *rest, **named):
        if named.get("standing") and steps.is_planted(PLACED_TWICE):
            real(by, replace(request, epsilon=request.epsilon / 2))  # or a quick worker's release would fill the next
        return real(by, request, *rest, **named)

    orders.place = place


def _hold_slow_orders():
    """An order for SLOW_ROWS rows draws all its answers, and then goes on working until the test lets it end."""
    from marketplace.orders import work

    real = work.read_manifest

    def read_manifest(out):
        manifest = real(out)
        while manifest.options.get("rows") == SLOW_ROWS and not steps.slow_orders_end.exists():
            time.sleep(0.05)
        return manifest

    work.read_manifest = read_manifest


def _shorten_waits():
    from marketplace.jobs import services as jobs
    from marketplace.jobs import turns

    def sweep_often(**_):
        from workers import sweeper

        sweeper.INTERVAL_SECONDS = 0.5

    jobs.LEASE = jobs.Lease(timedelta(seconds=4), timedelta(seconds=0.5))
    jobs.POSTPONED_FOR = timedelta(seconds=2)
    turns.SHORT = timedelta(seconds=4)
    celeryd_init.connect(sweep_often, weak=False)
