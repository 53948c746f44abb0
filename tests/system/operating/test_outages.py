"""A real node whose database or bucket is down says so, and goes on once it is back."""

import signal
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import psycopg
import pytest

from marketplace.federation.peers import signing
from marketplace.federation.peers.refusals import Problem
from tests.marketplace.gateway import town
from tests.support.stacks import Stack
from tests.system.e2e.market import STOA, environment, wait_for
from tests.system.operating.steps import browser, gateway_of, list_town, production, send, signed_in


@dataclass
class Node:
    stack: Stack
    browser: httpx.Client
    dataset: str
    gateway: str

    def answers(self):
        market = self.stack.market
        with market.client("provider") as provider, market.client("admin") as admin:
            return {
                "portal": self.browser.get(market.url),
                "rest": provider.get("datasets/"),
                "metrics": admin.get(f"{market.url}/metrics"),
                "gateway": provider.post(self.gateway, json=town.ask()),
            }

    def wait_for_the_gateway_to_doubt(self):
        """It goes on for a little with the tokens that it has read."""
        with self.stack.market.client("provider") as provider:
            wait_for(lambda: provider.post(self.gateway, json=town.ask()).is_error, "the gateway to refuse")

    def statuses(self):
        return {answer.status_code for answer in self.answers().values()}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outages")
    with production(folder, has_bucket=True, STOA_GATEWAY_PORT="0") as stack, signed_in(stack.market, "buyer") as buyer:
        dataset = list_town(stack.market, folder)
        yield Node(stack, buyer, dataset, gateway_of(stack, dataset))


@contextmanager
def stopped(server):
    server.stop(signal.SIGINT)  # PostgreSQL does not then wait for its clients
    try:
        yield
    finally:
        server.start()


def peers_call(url, key):
    signing.sign_request(signing.Request(url, headers := {"Content-Type": "application/json"}), b"{}", key)
    return httpx.post(url, content=b"{}", headers=headers, timeout=120, trust_env=False)


def assert_unavailable(answer, server, media_type="application/problem+json"):
    assert answer.status_code == 503, answer.text
    assert answer.headers["Content-Type"].startswith(media_type)
    assert int(answer.headers["Retry-After"]) > 0
    assert f"cannot reach its {server}" in answer.text
    assert "127.0.0.1" not in answer.text


def test_every_way_in_answers_503_while_the_database_is_down_and_works_once_it_is_back(node):
    market = node.stack.market
    key = market.call("admin", "GET", "node/").json()["public_key"]
    with browser() as visitor:
        form = visitor.get(market.url)
        assert node.statuses() == {200}
        with stopped(node.stack.database):
            with market.client("provider") as provider:
                assert provider.post(node.gateway, json=town.ask()).status_code == 200
            node.wait_for_the_gateway_to_doubt()
            answers = node.answers()
            for page in (answers.pop("portal"), send(visitor, form, login="buyer", password="mistyped")):
                assert_unavailable(page, "database", "text/html")
            for answer in answers.values():
                assert_unavailable(answer, "database")
            to_a_peer = peers_call(f"{market.url}/federation/v1/listings", key)
            assert_unavailable(to_a_peer, "database", "application/json")
            assert Problem.model_validate_json(to_a_peer.content)
            wait_for(lambda: visitor.get(f"{market.url}/health/").json()["database"] == "down", "the health check")
    assert node.statuses() == {200}
    assert "Sign out" in node.answers()["portal"].text


def test_a_restart_of_the_database_between_two_calls_fails_neither(node):
    assert node.statuses() == {200}
    with stopped(node.stack.database):
        pass
    assert node.statuses() == {200}


@pytest.mark.parametrize(
    "fault",
    [
        "SELECT 1 / 0",
        # The driver gives these the same class as a lost connection.
        "DO $$ BEGIN RAISE deadlock_detected; END $$",
        "DO $$ BEGIN RAISE query_canceled; END $$",
    ],
)
def test_an_error_of_a_database_that_is_up_stays_500(node, fault):
    body = f"BEGIN EXECUTE $q${fault}$q$; RETURN true; END"
    tables = ("accounts_token", "django_session")
    with psycopg.connect(node.stack.database_url, autocommit=True) as database:
        database.execute(f"CREATE OR REPLACE FUNCTION fault() RETURNS bool LANGUAGE plpgsql AS $f${body}$f$")
        for table in tables:
            database.execute(f"ALTER TABLE {table} RENAME TO {table}_aside")
            database.execute(f"CREATE VIEW {table} AS SELECT * FROM {table}_aside WHERE fault()")
        try:
            node.wait_for_the_gateway_to_doubt()
            assert node.statuses() == {500}
        finally:
            for table in tables:
                database.execute(f"DROP VIEW {table}; ALTER TABLE {table}_aside RENAME TO {table}")


def test_a_bucket_that_is_down_gives_503_and_leaves_the_catalogue_open(node):
    market = node.stack.market
    release = market.buy(dataset=node.dataset, product="synthetic-mobility", epsilon=1, options={"people": 5})
    node.stack.storage.kill()  # for good, since it keeps its files in memory
    with market.client("buyer") as buyer, market.client("provider") as provider:
        assert_unavailable(buyer.get(f"releases/{release}/files/data.csv"), "file storage")
        order = {"dataset": node.dataset, "product": "synthetic-mobility", "epsilon": 2}
        assert_unavailable(buyer.post("orders/", json=order), "file storage")
        form = {"title": "Ages", "epsilon_cap": 1, "schema": '{"fields": [{"name": "age"}]}'}
        assert_unavailable(provider.post("datasets/", data=form, files={"file": ("a.csv", "age\n1\n")}), "file storage")
        assert buyer.get("datasets/").json()["count"] == buyer.get("orders/").json()["count"] == 1
    download = node.browser.get(f"{market.url}/releases/{release}/files/data.csv")
    assert_unavailable(download, "file storage", "text/html")
    assert_explained(node.stack.command("verify"), "file storage", "STOA_STORAGE_ENDPOINT")


def assert_explained(run, server, setting):
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert line.startswith(f"Error: Stoa cannot reach its {server}: ")
    assert setting in line


@pytest.mark.parametrize(("words", "is_silent"), [("serve --port 0", False), ("verify", False), ("migrate", True)])
def test_a_command_names_a_database_that_refuses_or_never_answers(tmp_path, words, is_silent):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_silent:
            server.listen()
        url = f"postgres://stoa:private@127.0.0.1:{server.getsockname()[1]}/stoa?connect_timeout=2"
        settings = environment(tmp_path, STOA_DATABASE_URL=url)
        run = subprocess.run([STOA, *words.split()], env=settings, capture_output=True, text=True)
    assert_explained(run, "database", "STOA_DATABASE_URL")
    assert "private" not in run.stderr
