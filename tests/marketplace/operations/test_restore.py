"""The backup and restore commands of the operator's guide, run as they stand on a node in this process."""

import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from decimal import Decimal
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from django.db import connection

from marketplace.care import cap_changes, erasure, retiring
from marketplace.cli import stoa
from marketplace.core import storage
from marketplace.core.errors import BudgetExceeded
from marketplace.datasets import drafts, services
from marketplace.datasets.repeats import RepeatedFile
from marketplace.federation.joint import owner
from marketplace.jobs.models import Job
from marketplace.ledger import caps, receipts, spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Answer, Ledger
from marketplace.ledger.receipts import LedgerBehind
from marketplace.operations import restoring
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from mechanisms.errors import InputError
from tests.marketplace.datasets.test_erasure import SCHEMA, members
from tests.marketplace.federation.joint.test_joint import answered, head_count, place
from tests.support import factories as make
from tests.support import shops
from tests.support.machine import CHECKOUT, need

GUIDE = (CHECKOUT / "docs/reference/backups.md").read_text().split("\n## With PostgreSQL\n")[0]
BACK_UP, RESTORE, RECHARGE = re.findall(r"^```bash\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
ROOM_FOR_ONE = {"epsilon_cap": 1.5, "delta": 0, "buyer_share": 1}


class Node:
    def __init__(self, home):
        self.home = home
        self.names = os.environ | {"STOA_HOME": str(home), "BACKUP": str(home.parent / "backup")}

    def run(self, commands):
        connection.close()
        subprocess.run(["bash", "-euc", commands], env=self.names, check=True)

    def recharge(self):
        done = [CliRunner().invoke(stoa, line.split()[1:]) for line in RECHARGE.splitlines()][-1]
        assert done.exit_code == 0, (done.output, done.exception)
        return done.output


@pytest.fixture
def node(transactional_db, tmp_path, settings, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("The commands are for SQLite.")
    need(shutil.which("sqlite3"), "the sqlite3 command")
    (home := tmp_path / "home").mkdir()
    (home / "secret-key").write_text("key")
    settings.MEDIA_ROOT = home / "files"
    settings.MEDIA_ROOT.mkdir()
    monkeypatch.setattr("marketplace.jobs.broker.send", Mock())
    monkeypatch.setattr("django.setup", Mock())
    monkeypatch.setattr("marketplace.cli.node.call_command", Mock())  # the tables are up to date
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "marketplace.settings")
    connection.ensure_connection()
    with closing(sqlite3.connect(home / "stoa.sqlite3")) as copy:
        connection.connection.backup(copy)
    connection.close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", str(home / "stoa.sqlite3"))
        yield Node(home)
        connection.close()


def order(buyer, dataset, epsilon=1):
    return make.order(buyer, dataset, epsilon, product="clusters", options={"k": 2}, fresh=True)


def bought(buyer, dataset, epsilon=1):
    return make.finished(order(buyer, dataset, epsilon)).status == "delivered"


def spent(dataset):
    return Ledger.objects.get(pk=dataset.ledger_id).spent_units


def sold_after_a_backup(node):
    buyer, dataset = make.buyer(), make.dataset(**ROOM_FOR_ONE)
    node.run(BACK_UP)
    assert bought(buyer, dataset)
    truth = spent(dataset)
    node.run(RESTORE)
    assert spent(dataset) < truth
    return buyer, dataset, truth


def test_a_restore_hands_no_budget_back(node):
    buyer, dataset, truth = sold_after_a_backup(node)
    with pytest.raises(LedgerBehind):
        order(buyer, dataset, 0.1)
    assert "lost 1 charge" in CliRunner().invoke(stoa, ["verify"]).output
    assert "put back 1 charge" in node.recharge()
    assert "put back" not in node.recharge()
    assert spent(dataset) == truth
    with pytest.raises(BudgetExceeded):
        order(buyer, dataset)
    assert bought(buyer, dataset, 0.1)


def test_without_the_check_a_restore_overspends_and_the_guarantee_then_says_so(node, monkeypatch):
    buyer, dataset, _ = sold_after_a_backup(node)
    monkeypatch.setattr(receipts, "require_up_to_date", Mock())
    assert bought(buyer, dataset)
    node.recharge()
    ledger = Ledger.objects.get()
    assert (ledger.epsilon_cap, ledger.highest_epsilon_cap, ledger.free_units) == (1.5, Decimal("2.015"), 0)


def test_an_order_that_was_open_in_the_backup_is_not_drawn_again(node):
    buyer, dataset = make.buyer(), make.dataset()
    running, queued = order(buyer, dataset, 0.5), order(buyer, dataset, 0.5)
    kind_of(running).begin(running)
    answers = Answer.objects.count()
    node.run(BACK_UP)
    assert make.finished(queued).status == make.finished(running).status == "delivered"
    truth = spent(dataset)
    node.run(RESTORE)
    shutil.rmtree(node.home / "files/releases")
    node.recharge()
    assert make.finished(queued).status == make.finished(running).status == "failed"
    assert (Answer.objects.count(), spent(dataset), verify()) == (answers, truth, [])


def test_orders_that_shared_a_lost_charge_are_not_charged_for_nothing(node):
    dataset = make.dataset()
    placed = [make.order(make.buyer(), dataset, product="statistics") for _ in range(3)]
    node.run(BACK_UP)
    assert {make.finished(each).status for each in placed} == {"delivered"}
    truth = spent(dataset)
    node.run(RESTORE)
    node.recharge()
    assert [make.finished(each).status for each in placed] == ["failed", "rejected", "rejected"]
    assert (spent(dataset), verify()) == (truth, [])


def test_a_restore_does_not_put_a_retired_release_on_sale_again(node):
    provider, buyer = make.provider(), make.buyer()
    release = make.release(make.buyer(), dataset := make.dataset(provider), product="statistics")
    node.run(BACK_UP)
    retiring.retire(provider, release)
    node.run(RESTORE)
    for request in (OrderRequest(release=release.pk), OrderRequest(dataset.pk, "statistics", 1)):
        with pytest.raises(LedgerBehind):
            orders.place(buyer, request)
    node.recharge()
    assert release.is_retired
    assert (make.order(buyer, dataset, product="statistics").charge.reused_units, verify()) == (0, [])


def test_a_joint_part_and_a_queued_order_read_nothing_from_a_ledger_that_is_behind(node):
    buyer, pair = make.buyer(), [make.dataset(), make.dataset()]
    joint = place(buyer, pair)
    Job.objects.all().delete()
    begun, waiting = (joint.parts.get(dataset=each) for each in pair)
    assert answered(begun, head_count(begun, 0, 0.3))
    queued = order(buyer, pair[1], 0.1)
    node.run(BACK_UP)
    assert answered(begun, head_count(begun, 1, 0.3))
    assert answered(waiting, head_count(waiting))
    truth = [spent(each) for each in pair]
    node.run(RESTORE)
    begun, waiting = (Order.objects.get(pk=part.pk) for part in (begun, waiting))
    assert owner.ask(begun, head_count(begun, 0, 0.3))
    with pytest.raises(InputError, match="cannot be drawn again"):
        owner.ask(begun, head_count(begun, 1, 0.3))
    with pytest.raises(LedgerBehind):
        owner.ask(waiting, head_count(waiting))
    assert (make.finished(queued).status, queued.reason) == ("rejected", receipts.BEHIND)
    node.recharge()
    assert [spent(each) for each in pair] == truth


def test_lost_caps_and_ledgers_come_back(node):
    provider = make.provider()
    lowered, raised = caps.open_ledger(provider, 4), caps.open_ledger(provider, 2)
    node.run(BACK_UP)
    cap_changes.change_cap(provider, lowered, 1)
    caps.consent(make.admin(), cap_changes.change_cap(provider, raised, 3))
    new = make.dataset(provider)
    truth = spent(new)
    make.dataset(title="Of a new provider")
    node.run(RESTORE)
    with pytest.raises(LedgerBehind):
        make.dataset(provider, fresh_budget=False)
    assert '"Of a new provider", but the database does not know its provider' in node.recharge()
    standing = {ledger.pk: (ledger.epsilon_cap, ledger.highest_epsilon_cap) for ledger in Ledger.objects.all()}
    assert standing == {lowered.pk: (1, 4), raised.pk: (2, 3), new.ledger_id: (4, 4)}
    assert spent(new) == truth
    with pytest.raises(RepeatedFile):
        make.dataset(provider, fresh_budget=False)


def test_erased_people_are_not_sold_again(node):
    provider, buyer = make.provider(), make.buyer()
    some, everyone = (make.dataset(provider, members(range(20)), schema=SCHEMA) for _ in range(2))
    node.run(BACK_UP)
    erasure.erase_people(provider, some, ["anyone"])
    erasure.erase_everything(provider, everyone)
    make.run_jobs()
    node.run(RESTORE)
    with pytest.raises(LedgerBehind):
        make.order(buyer, some)
    assert "erase again the people" in node.recharge()
    make.run_jobs()
    for dataset in (some, everyone):
        dataset.refresh_from_db()
    assert (some.status, everyone.status) == ("paused", "withdrawn")
    assert not list(storage.files_in(f"raw/{everyone.uploads.get().pk}"))


def test_a_restore_forgets_neither_who_was_erased_nor_whose_budget_was_spent(node):
    provider = make.provider()
    dataset = shops.listed(provider)
    node.run(BACK_UP)
    erasure.erase_people(provider, dataset, ["7"])
    lost = shops.listed(provider, shops.sales(town=1))
    node.run(RESTORE)
    node.recharge()
    assert "7" not in {row["customer"] for row in shops.stored(shops.sent(provider, dataset, shops.sales(2)).version)}
    assert shops.listed(provider, shops.shuffled(shops.sales(town=1))).uploads.get().same_people_id == lost.ledger_id


def test_a_crash_between_a_charge_and_its_receipt_blocks_nothing_and_charges_once(buyer, monkeypatch):
    dataset = make.dataset()
    placed, before, keep = order(buyer, dataset), spent(dataset), receipts.keep_entry

    def crash_once(charge):
        monkeypatch.setattr(receipts, "keep_entry", keep)
        assert (verify(), charge.answers.count()) == ([], 0)
        raise OSError

    monkeypatch.setattr(receipts, "keep_entry", crash_once)
    assert make.finished(placed).status == "delivered"
    charge = spending.settlement_of(placed.budget_hold)
    assert charge.pk in receipts.keys(dataset.ledger_id)
    assert DatabaseJournal(charge).read(0)
    assert (restoring.recharge(), verify(), spent(dataset)) == ([], [], before + charge.units)


def backed_up_around(node, change):
    """`change` comes between the copy of the database and that of the files."""
    *database, files = BACK_UP.strip().splitlines()
    node.run("\n".join(database).removesuffix("&&"))
    change()
    make.run_jobs()
    node.run(files)
    node.run(RESTORE)


def test_raw_data_that_the_restored_database_does_not_know_is_deleted_on_request(node):
    provider = make.provider()
    dataset = make.dataset(provider, members(range(20)), schema=SCHEMA)
    backed_up_around(node, lambda: services.add_version(provider, dataset, members([77]), "append"))
    assert "add --prune" in node.recharge()
    assert len(list(storage.files_in("raw"))) == 2
    assert "Deleted" in CliRunner().invoke(stoa, ["verify", "--prune"]).output
    assert list(storage.files_in("raw")) == dataset.versions.get().partitions


def test_verify_finds_a_backup_that_an_erasure_broke(node):
    provider = make.provider()
    dataset = make.dataset(provider, members(range(20)), schema=SCHEMA)
    backed_up_around(node, lambda: erasure.erase_people(provider, dataset, ["who-3"]))
    assert any("raw data is missing" in problem for problem in verify())


def test_a_draft_that_comes_back_gets_no_second_budget(node):
    provider = make.provider()
    draft = make.dataset(provider, schema=None, fresh_budget=False)
    node.run(BACK_UP)
    drafts.discard(provider, draft)
    make.dataset(provider, fresh_budget=False)
    node.run(RESTORE)
    node.recharge()
    with pytest.raises(InputError, match="charged to another ledger"):
        drafts.confirm(provider, draft, make.SCHEMA)


def test_a_restore_stops_where_an_earlier_one_was_not_cleared_away(node):
    node.run(BACK_UP)
    node.run(RESTORE)
    before = sorted(node.home.iterdir())
    subprocess.run(["bash", "-c", RESTORE], env=node.names)
    assert sorted(node.home.iterdir()) == before
