"""Sixteen processes race for what has room for five."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from subprocess import PIPE
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support.machine import CHECKOUT, postgres_database
from tests.system.e2e.market import STOA, environment

REFUSED_BY = {
    "one_budget": "epsilon_cap",
    "two_datasets_on_one_ledger": "epsilon_cap",
    "one_wallet": "credits",
    "one_share": "buyer_share",
    "one_peer": "peer_share",
}
RESENDS_END_AS = {"one_form": {"granted": 16}, "one_key": {"granted": 16}, "no_key": {"granted": 1, "conflict": 15}}


def migrate(home, url):
    subprocess.run([STOA, "migrate"], env=environment(home, STOA_DATABASE_URL=url), check=True)


@pytest.fixture(scope="module")
def migrated_sqlite(tmp_path_factory):
    """Migrating takes as long as a race, so each race gets a copy."""
    home = tmp_path_factory.mktemp("migrated")
    migrate(home, f"sqlite:///{home / 'race.sqlite3'}")
    return home


@pytest.fixture(scope="module")
def migrated_postgres(tmp_path_factory):
    with postgres_database() as (name, url):
        migrate(tmp_path_factory.mktemp("migrated"), url)
        yield name


@pytest.fixture
def sqlite(tmp_path, migrated_sqlite):
    return f"sqlite:///{shutil.copytree(migrated_sqlite, tmp_path / 'copy') / 'race.sqlite3'}"


@pytest.fixture
def postgres(migrated_postgres):
    with postgres_database(migrated_postgres) as (_, url):
        yield url


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    """One driver serves all the races on one kind of database."""

    def run(scenario, url, guard="guarded"):
        kind, database = urlsplit(url).scheme, urlsplit(url).path.removeprefix("/")
        if kind not in drivers:
            settings = {"STOA_DATABASE_URL": url, "DJANGO_SETTINGS_MODULE": "marketplace.settings"}
            place = {"cwd": CHECKOUT, "env": environment(tmp_path_factory.mktemp(kind), **settings)}
            command = [sys.executable, "-m", "tests.system.races.driver"]
            drivers[kind] = running.enter_context(
                subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, **place)
            )
        print(json.dumps([scenario, guard, database]), file=drivers[kind].stdin, flush=True)
        outcome = json.loads(drivers[kind].stdout.readline())
        assert outcome, "the race ended in an error"
        return outcome

    drivers = {}
    with ExitStack() as running:
        yield run


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
@pytest.mark.parametrize("scenario", REFUSED_BY)
def test_racing_orders_are_granted_exactly_what_fits(request, race, scenario, database):
    assert race(scenario, request.getfixturevalue(database)) == {
        "endings": {"granted": 5, REFUSED_BY[scenario]: 11},
        "epsilon_ordered": 5,
        "problems": [],
    }


@pytest.mark.parametrize("scenario", REFUSED_BY)
def test_without_its_guard_the_same_race_overspends(race, postgres, scenario):
    outcome = race(scenario, postgres, "unguarded")
    assert set(outcome["endings"]) <= {"granted", REFUSED_BY[scenario]}
    assert outcome["epsilon_ordered"] > 5


def test_racing_uploads_of_one_file_open_one_budget(race, postgres):
    assert race("one_file", postgres)["endings"] == {"granted": 1, "repeat": 15}


def test_without_the_lock_each_racing_upload_opens_a_budget(race, postgres):
    assert race("one_file", postgres, "unguarded")["endings"] == {"granted": 16}


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_racing_sweepers_place_each_subscriptions_order_once(request, race, database):
    outcome = race("one_version", request.getfixturevalue(database))
    assert outcome == {"endings": {"granted": 16}, "epsilon_ordered": 2 * 0.5, "problems": []}


def test_without_its_unique_row_each_racing_sweeper_places_the_order(race, postgres):
    assert race("one_version", postgres, "unguarded")["epsilon_ordered"] > 16 * 0.5


def counted_in(url, rows):
    with closing(
        sqlite3.connect(url.removeprefix("sqlite:///")) if "sqlite" in url else psycopg.connect(url)
    ) as opened:
        return opened.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def top_ups_in(url):
    return counted_in(url, "billing_transfer WHERE kind = 'top_up'")


def entries_in(url, kind):
    return counted_in(url, f"ledger_entry WHERE kind = '{kind}' AND buyer_id IS NOT NULL")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_racing_orders_for_one_thing_hold_its_budget_once(request, race, database):
    outcome = race("one_question", url := request.getfixturevalue(database))
    assert (outcome["endings"], outcome["problems"], entries_in(url, "hold")) == ({"granted": 16}, [], 1)


def test_without_the_ledgers_lock_each_of_them_holds_it(race, postgres):
    race("one_question", postgres, "unguarded")
    assert entries_in(postgres, "hold") == 16


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_orders_that_share_a_hold_are_charged_once_while_others_cancel(request, race, database):
    outcome = race("runs_and_endings", url := request.getfixturevalue(database))
    assert (outcome["endings"], outcome["problems"], entries_in(url, "charge")) == ({"granted": 16}, [], 1)
    assert counted_in(url, "orders_order WHERE status = 'delivered'") == 8


@pytest.mark.parametrize(
    ("scenario", "database"), [("one_form", "sqlite"), *((name, "postgres") for name in RESENDS_END_AS)]
)
def test_racing_resends_of_a_top_up_are_credited_once(request, race, scenario, database):
    outcome = race(scenario, url := request.getfixturevalue(database))
    assert (outcome["endings"], outcome["problems"], top_ups_in(url)) == (RESENDS_END_AS[scenario], [], 1)


@pytest.mark.parametrize("scenario", RESENDS_END_AS)
def test_without_its_guard_each_racing_resend_is_credited(race, postgres, scenario):
    race(scenario, postgres, "unguarded")
    assert top_ups_in(postgres) == 16


def test_racing_reversals_take_back_no_more_than_the_wallet_has(race, postgres):
    outcome = race("reversals", postgres)
    assert (outcome["endings"], outcome["problems"]) == ({"granted": 5, "conflict": 11}, [])


def test_without_the_lock_racing_reversals_reach_the_databases_own_check(race, postgres):
    assert any("IntegrityError" in ending for ending in race("reversals", postgres, "unguarded")["endings"])


def test_postgres_refuses_to_rewrite_ledger_and_money_entries(race, postgres):
    race("one_budget", postgres)
    with psycopg.connect(postgres, autocommit=True) as database:
        for table, amount in [("ledger_entry", "units"), ("billing_transfer", "cents")]:
            read = f"SELECT * FROM {table} ORDER BY id"
            before = database.execute(read).fetchall()
            for change in (f"UPDATE {table} SET {amount} = 0", f"DELETE FROM {table}", f"TRUNCATE {table} CASCADE"):
                with pytest.raises(psycopg.IntegrityError, match="append-only"):
                    database.execute(change)
            assert before
            assert database.execute(read).fetchall() == before
        assert database.execute("UPDATE billing_wallet SET held_cents = 0").rowcount  # other tables can be changed
