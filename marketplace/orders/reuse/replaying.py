"""Making a release of stages: the shared ones are read back from their journals, and only its own read rows."""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

from django.db.models import QuerySet

import mechanisms
from marketplace.ledger.journal import DatabaseJournal
from marketplace.orders.models import Order, Stage
from marketplace.orders.reuse.planning import Question
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import RefusedError
from mechanisms.privacy.journal import Journal, OutdatedError, Replay
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.releases import running

_FAULTS_OF_A_PRODUCT = (OutdatedError, RefusedError, ArithmeticError, AssertionError, LookupError, ValueError)


@cache
def code_digest() -> str:
    """It changes with anything that could change a product's questions."""
    digest = hashlib.sha256(f"{version('numpy')} {version('scipy')}".encode())
    for path in sorted(Path(mechanisms.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def guarantee_of(order: Order) -> running.Guarantee:
    """The listing counted the people of the first version."""
    terms, people = order.dataset.ledger.terms, order.dataset.people if order.version.number == 1 else None
    return running.Guarantee(order.epsilon, terms.delta, terms.cost(order.epsilon), people=people)


def stages_of(order: Order, own: Journal | None) -> list[running.Stage]:
    """An order that was placed before the node kept stages has none, and shares nothing."""
    if order.stage:
        return _with_journals(order, order.run, own)
    assert own
    question, schema = Question.of(order), order.version.schema
    return running.fresh_stages(question.product, question.options, schema, guarantee_of(order), own, order.seed)


def _with_journals(order: Order, stages: Sequence[Stage], own: Journal | None = None) -> list[running.Stage]:
    """The stages of one charge follow each other in its journal."""
    journals = {
        stage.hold_id: Replay(DatabaseJournal(stage.hold.settlement)) for stage in stages if _is_shared(order, stage)
    }
    currency, found = order.dataset.ledger.terms.currency, []
    for stage in stages:
        journal = journals.get(stage.hold_id, own)
        assert journal
        found.append(running.Stage(Budget(currency, stage.units), journal, stage.seed, stage.wishes))
    return found


def without_rows(order: Order) -> ThreadMapper:
    return ThreadMapper(order.version.schema, [])


def rehearse(order: Order) -> None:
    """After an upgrade, find out before any charge whether the product still asks what the kept stages answered."""
    run = order.run
    kept = [stage for stage in run if stage.status == Stage.Status.KEPT]
    if all(stage.replayed_by == code_digest() or stage.is_outdated for stage in kept):
        return
    question = Question.of(order)
    if question.release_to_reissue(run[-1]):
        return
    try:
        stages, people = _with_journals(order, kept), guarantee_of(order).people
        running.fit_stages(question.product, question.options, without_rows(order), stages, people)
    except _FAULTS_OF_A_PRODUCT:
        mark_outdated(order)
    else:
        _kept_by(order).update(replayed_by=code_digest())


def mark_outdated(order: Order) -> None:
    """So that no later order is charged to continue what cannot be replayed."""
    _kept_by(order).update(is_outdated=True)


def _kept_by(order: Order) -> QuerySet[Stage]:
    return Stage.objects.filter(pk__in=[stage.pk for stage in order.run], status=Stage.Status.KEPT)


def _is_shared(order: Order, stage: Stage) -> bool:
    return stage.hold_id != order.budget_hold_id
