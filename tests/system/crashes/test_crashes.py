"""Each fault once, at a seeded step. `python -m benchmarks.crashes` tries every fault at every step."""

import random

import pytest

from tests.support.machine import need
from tests.support.stacks import CAN_RUN_PRODUCTION
from tests.system.crashes import faults
from tests.system.crashes.steps import Steps
from tests.system.crashes.trials import running_rig

# Where each fault does most harm. The seed chooses among the steps that match.
CASES = [
    ("embedded", faults.web, "POST /api/v1/datasets/: commit in datasets"),
    ("embedded", faults.worker, "stoa.list: commit in datasets.work.list_dataset"),
    ("embedded", faults.node, "stoa.release: store"),
    ("embedded", faults.broker, "POST /api/v1/orders/: send"),
    ("embedded", faults.twice, "stoa.release: commit in ledger"),
    ("embedded", faults.two_workers, "stoa.release: store"),
    ("embedded", faults.full_disk, "stoa.release: store"),
    ("production", faults.database, "stoa.release: commit in orders"),
    ("production", faults.broker, "stoa.release: send"),
    ("production", faults.two_workers, "stoa.list: store in datasets"),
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


def at(rig, start):
    return random.Random(SEED).choice([step for step in rig.visits if step.startswith(start)])


@pytest.mark.parametrize(("stack", "fault", "start"), CASES)
def test_an_order_is_charged_and_delivered_once_whatever_fails(request, stack, fault, start):
    rig = request.getfixturevalue(stack)
    if fault is faults.full_disk and not rig.can_fill_disk:
        pytest.skip("needs the right to mount a small disk")
    assert rig.run(fault, at(rig, start), SEED).status == "delivered"


def test_the_trial_catches_a_listing_that_is_charged_again(embedded):
    embedded.steps.planted_fault.touch()
    with pytest.raises(AssertionError, match="not charged once"):
        embedded.run(faults.two_workers, at(embedded, "stoa.list: store in ledger.journal"))
    embedded.steps.planted_fault.unlink()


def test_the_trial_catches_a_second_draw_and_allows_a_replay(tmp_path):
    steps = Steps(tmp_path)
    for step, digest in [(0, "same"), (0, "same"), (1, "one"), (1, "another")]:
        steps.note_answer("charge", step, digest)
    assert steps.drawn_twice() == ["charge/1"]
