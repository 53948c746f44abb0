"""What an operator or a user does with a real node."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.marketplace.gateway import town
from tests.support.machine import need
from tests.support.stacks import CAN_RUN_PRODUCTION, running_stack
from tests.system.e2e.market import wait_for


def uv(*words):
    need(os.environ.get("STOA_TEST_INSTALL"), "STOA_TEST_INSTALL=1 and a package index")
    run = subprocess.run([sys.executable, "-m", "uv", *words], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def production(folder, **settings):
    need(CAN_RUN_PRODUCTION, "the programs of PostgreSQL and Redis")
    return running_stack(folder, "production", **settings)


def browser():
    return httpx.Client(follow_redirects=True, timeout=120, trust_env=False)


def send(client, page, **fields):
    """A form of a page that was fetched earlier."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
    return client.post(page.url, data={"csrfmiddlewaretoken": token} | fields)


@contextmanager
def signed_in(market, role):
    with browser() as client:
        page = send(client, client.get(market.url), login=role, password=market.passwords[role])
        assert "Sign out" in page.text
        yield client


def list_town(market, folder, people=20):
    (traces := folder / "traces.csv").write_text(town.traces_csv(people))
    return market.list(traces, town.SCHEMA, {"places": ("places.csv", town.places_csv())}, epsilon_cap=10)


def gateway_of(stack, dataset):
    """Sets one up, and gives the address of its call."""
    stack.market.call("provider", "PUT", f"datasets/{dataset}/gateway/", json={})
    started = wait_for(lambda: re.search(r"The gateway is at (\S+)\.", stack.node.log.read_text()), "the gateway")
    return started[1] + town.path(dataset)
