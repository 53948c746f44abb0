"""A real `stoa serve` on which a provider has listed the town."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.marketplace.gateway import town
from tests.system.e2e.market import STOA, Market, environment, started, wait_for

_MAKE_PROVIDER = """
from marketplace.cli.node import set_up_django
set_up_django()
from marketplace.accounts import services as accounts
admin = accounts.create_admin("admin", "a long test passphrase")
owner = accounts.create_organisation(admin, "Town")
print(accounts.issue_token(accounts.create_member(admin, owner, "ana", "a long passphrase", provider=True), "app")[1])
"""
_ALLOW_SERVICE = """
import sys
from marketplace.cli.node import set_up_django
set_up_django()
from marketplace.accounts.models import User
from marketplace.gateway.services import allow_service
print(allow_service(User.named("admin"), "Maps", sys.argv[1]).pk)
"""


def _run(script, env, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(command, env=env, text=True).strip()


class Node:
    def __init__(self, log, token):
        self.log = log
        self.market = Market(log.parent, self._address("Stoa"), {"provider": token}, {})
        form = {"title": "Town", "schema": json.dumps(town.SCHEMA), "epsilon_cap": 4}
        files = {"file": ("town.csv", town.traces_csv(records=1)), "places": ("places.csv", town.places_csv())}
        self.dataset = self.market.call("provider", "POST", "datasets/", data=form, files=files).json()["id"]
        assert self.market.settled("provider", f"datasets/{self.dataset}/")["status"] == "listed"

    def allow_service(self, address):
        """Its id."""
        return _run(_ALLOW_SERVICE, environment(self.log.parent / "home"), address)

    def set_up_gateway(self, **settings):
        """The address of its call."""
        self.market.call("provider", "PUT", f"datasets/{self.dataset}/gateway/", json=settings)
        return self._address("The gateway") + town.path(self.dataset)

    def gateway_token(self):
        path = f"datasets/{self.dataset}/gateway/tokens/"
        return self.market.call("provider", "POST", path, json={"name": "app"}).json()["secret"]

    def gateway(self):
        return self.market.call("provider", "GET", f"datasets/{self.dataset}/gateway/").json()

    def wait_for_training(self):
        wait_for(lambda: self.gateway()["training"] in ("trained", "failed"), "the training")

    def _address(self, of):
        return wait_for(lambda: re.search(rf"{of} is at (http://127.0.0.1:\d+)", self.log.read_text()), of)[1]


@contextmanager
def served(folder, **settings):
    log, env = folder / "serve.log", environment(folder / "home", STOA_GATEWAY_PORT="0", **settings)
    token = _run(_MAKE_PROVIDER, env)
    with started([STOA, "serve", "--port", "0"], log, env=env):
        yield Node(log, token)
