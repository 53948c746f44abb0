"""Random orders, crashes and restores. The loss is worked out from the samplers' own scales, and not from the books."""

import random
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from unittest.mock import Mock

import pytest
from django.db import connection

from marketplace.care import retiring
from marketplace.core.errors import Refusal
from marketplace.jobs.models import Job
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Ledger
from marketplace.operations import restoring
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.kinds import new
from marketplace.orders.models import Order, Release
from marketplace.orders.reuse import planning
from mechanisms.privacy.budget import UNITS, Currency
from mechanisms.privacy.samplers import ExactNoise
from mechanisms.releases.manifest import read_manifest
from mechanisms.releases.running import Guarantee
from tests.support import factories as make

QUESTIONS = [
    *({"product": "statistics", "options": {"measures": each}} for each in (["rows", "sum:age"], ["sum:age", "rows"])),
    *({"options": each} for each in ({}, {"rows": 5}, {"target": "plan"}, {"marginals": [["age", "plan"]]})),
]
ROUNDING = 1 + 1e-9


@dataclass(eq=False)
class Draw:
    loss: float
    forerunners: frozenset


@dataclass
class Observer:
    """It outlasts every restore, as what buyers have seen does."""

    draws: list = field(default_factory=list)
    of_release: dict = field(default_factory=dict)
    crash_after: int | None = None
    _at: dict = field(default_factory=dict)
    _seen: set = field(default_factory=set)
    _loss: float = 0

    def watch(self, patch):
        add, select, read, write = ExactNoise.add, ExactNoise.select, DatabaseJournal.read, DatabaseJournal.write
        release_stages, reissue = new.release_stages, new.reissue_release

        def adding(source, exact, noise):
            is_rho, most = noise.currency is Currency.RHO, noise.sensitivity
            self._loss += (most.l2 / noise.scale) ** 2 / 2 if is_rho else most.l1 / noise.scale
            return add(source, exact, noise)

        def selecting(source, scores, selection):
            epsilon = (1 if selection.monotonic else 2) * selection.sensitivity / selection.scale
            self._loss += epsilon**2 / 8 if selection.currency is Currency.RHO else epsilon
            return select(source, scores, selection)

        def reading(journal, step):
            if entry := read(journal, step):
                self._seen.add(self._at[journal._charge.pk, step])
            return entry

        def writing(journal, step, entry):
            standing, draw = write(journal, step, entry), Draw(self._loss, frozenset(self._seen))
            self.draws.append(draw)
            self._at[journal._charge.pk, step], self._loss = draw, 0
            self._seen.add(draw)
            if self.crash_after is not None and len(self.draws) >= self.crash_after:
                self.crash_after = None
                raise RuntimeError("a crash")
            return standing

        def releasing(product, options, mapper, guarantee, stages, out, identity, **more):
            self._seen, self._loss = set(), 0
            release_stages(product, options, mapper, guarantee, stages, out, identity, **more)
            self._note(identity, guarantee, self._seen.union(*(draw.forerunners for draw in self._seen)))

        def reissuing(product, options, source, guarantee, seed, out, identity, *more):
            reissue(product, options, source, guarantee, seed, out, identity, *more)
            self._note(identity, guarantee, self.of_release[read_manifest(source).id][1])

        for owner, name, watcher in (
            *((ExactNoise, "add", adding), (ExactNoise, "select", selecting)),
            *((DatabaseJournal, "read", reading), (DatabaseJournal, "write", writing)),
            *((new, "release_stages", releasing), (new, "reissue_release", reissuing)),
        ):
            patch.setattr(owner, name, watcher)

    def _note(self, identity, guarantee, draws):
        self.of_release[identity["id"]] = guarantee.budget.units, draws


def units(draws):
    return sum(draw.loss for draw in draws) * UNITS


class Market:
    def __init__(self, seed, delta, patch):
        self.random, self.provider, self.observer = random.Random(seed), make.provider(), Observer()
        given = {"epsilon_cap": 10, "delta": delta, "max_order_epsilon": 2, "approval": "manual"}
        self.dataset = make.dataset(self.provider, make.csv_file(rows=60), **given)
        self.listing, self.buyers = self.ledger.spent_units, [make.buyer(10**6) for _ in range(3)]
        self.backup = sqlite3.connect(":memory:")
        self.observer.watch(patch)
        self.back_up()

    @property
    def ledger(self):
        return Ledger.objects.get(pk=self.dataset.ledger_id)

    def one_of(self, rows):
        return self.random.choice([*rows.order_by("created_at")] or [None])

    def place(self):
        epsilon, fresh = self.random.choice(["0.25", "0.5", "0.5", "0.8", "1"]), self.random.random() < 0.1
        make.order(self.random.choice(self.buyers), self.dataset, epsilon, fresh=fresh, **self.random.choice(QUESTIONS))

    def approve(self):
        if order := self.one_of(Order.objects.filter(status="awaiting_approval")):
            orders.approve(self.provider, order)

    def cancel(self):
        if order := self.one_of(Order.objects.filter(status__in=Order.NOT_BEGUN)):
            orders.cancel(order.placed_by, order)

    def run(self):
        if job := self.one_of(Job.objects.filter(leased_until=None)):
            make.run_once(job)

    def crash(self):
        self.observer.crash_after = len(self.observer.draws) + self.random.randint(1, 4)
        self.run()

    def retire(self):
        if release := self.one_of(Release.objects.all()):
            retiring.retire(self.provider, release)

    def back_up(self):
        connection.connection.backup(self.backup)

    def restore(self):
        self.backup.backup(connection.connection)
        restoring.recharge()

    def live(self, moves):
        weights = {self.place: 10, self.approve: 10, self.run: 9, self.crash: 3, self.cancel: 2}
        weights |= {self.retire: 0.3, self.back_up: 2, self.restore: 1, orders.reject_unfounded: 1}
        for move in self.random.choices(list(weights), list(weights.values()), k=moves):
            with suppress(Refusal):
                move()
            self.check()

    def check(self):
        assert units(self.observer.draws) <= (self.ledger.spent_units - self.listing) * ROUNDING, "more than charged"
        for stated, draws in self.observer.of_release.values():
            assert units(draws) <= stated * ROUNDING, "more than stated"


@pytest.fixture
def market(transactional_db, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("It restores with SQLite's own backup.")
    monkeypatch.setattr("marketplace.jobs.broker.send", Mock())
    return lambda seed, delta=1e-9: Market(seed, delta, monkeypatch)


@pytest.mark.parametrize(("seed", "delta"), [(0, 1e-9), (1, 1e-9), (2, 0)])
def test_every_draw_is_charged_and_no_release_rests_on_more_than_it_states(market, seed, delta):
    node = market(seed, delta)
    node.live(120)
    sold = [draws for _, draws in node.observer.of_release.values()]
    assert sum(map(units, sold)) > 1.2 * units(set().union(*sold)) > 0, "little was shared"
    assert verify() == []
    assert node.ledger.spent_units <= node.ledger.terms.cost(Decimal(10)).units


def test_it_catches_a_stage_that_is_reused_without_its_forerunners(market, monkeypatch):
    runs = planning.Question.runs
    monkeypatch.setattr(planning.Question, "runs", lambda question: [run[-1:] for run in runs(question)])
    monkeypatch.setattr(Guarantee, "covers", lambda *_: True)
    with pytest.raises(AssertionError, match="more than stated"):
        market(0).live(120)


def test_it_catches_a_restore_that_forgets_charges(market, monkeypatch):
    monkeypatch.setattr(restoring, "recharge", Mock())
    with pytest.raises(AssertionError, match="more than charged"):
        market(0).live(120)
