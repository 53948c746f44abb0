"""Each fault once, at a seeded step. `python -m benchmarks.crashes` tries every fault at every step."""

import random

import pytest

from tests.support.machine import THOROUGH, need
from tests.support.stacks import CAN_RUN_PRODUCTION
from tests.system.crashes import faults
from tests.system.crashes.journey import Journey
from tests.system.crashes.purchases import JOURNEYS
from tests.system.crashes.steps import SECOND_CHARGE, Steps
from tests.system.crashes.trials import running_rig

# Where each fault does most harm. The seed chooses among the steps that match.
CASES = [
    ("embedded", "clusters", faults.web, "POST /api/v1/datasets/: commit in datasets"),
    ("embedded", "clusters", faults.worker, "stoa.list: commit in datasets.work.list_dataset"),
    ("embedded", "histories", faults.node, "stoa.release: store"),
    ("embedded", "clusters", faults.broker, "POST /api/v1/orders/: send"),
    ("embedded", "continued", faults.twice, "stoa.release: commit in ledger"),
    ("embedded", "statistics", faults.two_workers, "stoa.release: store"),
    ("embedded", "regression", faults.full_disk, "stoa.release: store"),
    ("embedded", "subscription", faults.worker, "stoa.add_version: commit in datasets.work.add_version"),
    ("production", "zone-counts", faults.database, "stoa.release: commit in orders"),
    ("production", "clusters", faults.broker, "stoa.release: send"),
    ("production", "clusters", faults.two_workers, "stoa.list: store in datasets"),
]
SEED = 0


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    yield from verified_rig(tmp_path_factory, "embedded")


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    need(CAN_RUN_PRODUCTION, "PostgreSQL's and Redis's programs")
    yield from verified_rig(tmp_path_factory, "production")


def verified_rig(tmp_path_factory, name):
    with running_rig(tmp_path_factory.mktemp(name), name, haste=True) as rig:
        yield rig
        assert rig.stack.problems() == ""


def at(rig, start, kind=Journey):
    return random.Random(SEED).choice([step for step in rig.visits(kind) if step.startswith(start)])


@pytest.mark.parametrize(("stack", "journey", "fault", "start"), CASES)
def test_an_order_is_charged_and_delivered_once_whatever_fails(request, stack, journey, fault, start):
    rig, kind = request.getfixturevalue(stack), JOURNEYS[journey]
    if fault is faults.full_disk and not rig.can_fill_disk:
        pytest.skip("needs the right to mount a small disk")
    assert rig.run(fault, at(rig, start, kind), SEED, kind).status == "delivered"


def test_the_trial_catches_a_listing_that_is_charged_again(embedded):
    step = at(embedded, "stoa.list: store in ledger.journal")
    with embedded.steps.planting(SECOND_CHARGE), pytest.raises(AssertionError, match=SECOND_CHARGE):
        embedded.run(faults.two_workers, step)


@pytest.mark.parametrize("journey", JOURNEYS if THOROUGH else ["statistics", "continued", "subscription"])
def test_the_trial_catches_a_journeys_planted_fault(embedded, journey):
    assert embedded.catches_the_twin_of(JOURNEYS[journey])


def test_the_trial_catches_a_second_draw_and_allows_a_replay(tmp_path):
    steps = Steps(tmp_path)
    for step, digest in [(0, "same"), (0, "same"), (1, "one"), (1, "another")]:
        steps.note_answer("charge", step, digest)
    assert steps.drawn_twice() == ["charge/1"]
