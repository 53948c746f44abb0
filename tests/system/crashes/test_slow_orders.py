"""Orders that run for as long as the test likes, on a real node."""

import signal
from contextlib import suppress
from itertools import cycle, islice
from uuid import UUID

import psutil
import pytest

from tests.support.stacks import family_of, is_alive
from tests.system.crashes.journey import another_buyer, leftovers
from tests.system.crashes.steps import SLOW_ROWS
from tests.system.crashes.trials import running_rig
from tests.system.e2e.market import wait_for

SCHEMA = {
    "fields": [{"name": "who"}, {"name": "plan", "constraints": {"enum": ["basic", "plus"]}}],
    "privacy": {"person": "who"},
}
# As `kill` and Docker do it, as Ctrl+C does, and as systemd does: the signal, and how many processes get it.
STOPS = [(signal.SIGTERM, 1), (signal.SIGINT, None), (signal.SIGTERM, None)]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with running_rig(tmp_path_factory.mktemp("slow"), "embedded", haste=True) as rig:
        yield rig
        assert rig.stack.problems() == ""


@pytest.fixture
def rig(node):
    node.steps.slow_orders_end.unlink(missing_ok=True)
    yield node
    node.steps.slow_orders_end.touch()
    wait_for(lambda: not leftovers(node.stack), "a tidy node")


def listed(rig, name):
    file = rig.stack.folder / f"{name}.csv"
    file.write_text("who,plan\n" + "".join(f"{name}-{row},{['basic', 'plus'][row % 2]}\n" for row in range(500)))
    return rig.stack.market.list(file, SCHEMA, epsilon_cap=8)


def order_slowly(rig, dataset):
    wanted = {"dataset": dataset, "product": "synthetic-table", "epsilon": 0.5, "options": {"rows": SLOW_ROWS}}
    return rig.stack.market.call("buyer", "POST", "orders/", json=wanted | {"fresh": True}).json()["id"]


def running(rig):
    return rig.stack.rows("SELECT attempt, attempt - postponements FROM jobs_job WHERE leased_until IS NOT NULL")


def test_an_order_survives_ten_orderly_restarts_from_any_folder(rig, tmp_path, monkeypatch):
    for package in ("workers", "marketplace", "mechanisms", "django"):
        (tmp_path / f"{package}.py").write_text("raise SystemExit('This is not Stoa.')")
    monkeypatch.chdir(tmp_path)
    order, node = order_slowly(rig, listed(rig, "restarts")), rig.stack.node
    for stop, reach in islice(cycle(STOPS), 10):
        assert wait_for(lambda: running(rig), "the order to run")[0][1] == 1
        family = family_of(node.process)
        for process in family[:reach]:
            with suppress(psutil.NoSuchProcess):  # its parent was quicker
                process.send_signal(stop)
        node.process.wait()
        wait_for(lambda family=family: not any(map(is_alive, family)), "the node's children to end")
        assert not running(rig)
        node.start()
    rig.steps.slow_orders_end.touch()
    assert rig.stack.market.settled("buyer", f"orders/{order}/")["status"] == "delivered"
    assert not rig.steps.drawn_twice()


def test_a_kill_unlike_a_stop_uses_an_attempt(rig):
    order_slowly(rig, listed(rig, "kills"))
    wait_for(lambda: running(rig), "the order to run")
    rig.stack.node.kill()
    rig.stack.node.start()
    wait_for(lambda: running(rig) == [(2, 2)], "a second attempt")


def test_no_process_is_forked_from_one_that_could_have_drawn_noise(rig):
    """Or two could share the state of the samplers' generator."""

    def has_samplers(process):
        with suppress(psutil.NoSuchProcess):
            return any("/opendp/" in mapped.path for mapped in process.memory_maps())

    listed(rig, "forks")
    family = family_of(rig.stack.node.process)
    assert {process.name() for process in family if has_samplers(process)} == {"stoa-job"}


def test_one_buyers_slow_orders_block_no_upload_order_or_erasure(rig):
    market, busy = rig.stack.market, listed(rig, "busy")
    slow = [order_slowly(rig, busy) for _ in range(4)]
    wait_for(lambda: rig.stack.rows("SELECT count(*) FROM jobs_job WHERE is_slow") == [(2,)], "two to give way")

    other = listed(rig, "other")
    market.tokens["second"] = another_buyer(rig.stack)
    wanted = {"dataset": busy, "product": "synthetic-table", "epsilon": 0.5, "fresh": True}
    small = market.call("second", "POST", "orders/", json=wanted).json()["id"]
    market.call("provider", "POST", f"datasets/{other}/erasures/", json={"people": ["other-7"]})
    assert market.settled("second", f"orders/{small}/")["status"] == "delivered"
    wait_for(lambda: rig.stack.rows("SELECT status FROM datasets_erasure") == [("done",)], "the erasure")
    assert {UUID(subject) for (subject,) in rig.stack.rows("SELECT subject FROM jobs_job")} == set(map(UUID, slow))

    rig.steps.slow_orders_end.touch()
    assert [market.settled("buyer", f"orders/{each}/")["status"] for each in slow] == ["delivered"] * 4
    assert not rig.steps.drawn_twice()
