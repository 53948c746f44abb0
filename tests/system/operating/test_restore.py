"""The guide's commands for PostgreSQL, run as they stand on a real node."""

import random
import re
import shutil
import subprocess

import psycopg
import pytest

from tests.marketplace.operations.test_restore import RESTORE as RESTORE_HOME
from tests.support.machine import CHECKOUT, THOROUGH, need
from tests.support.stacks import POSTGRES
from tests.system.operating.steps import production

GUIDE = (CHECKOUT / "docs/reference/backups.md").read_text().split("\n## With PostgreSQL\n")[1]
(NAME_BUCKET, DUMP, COPY_BUCKET, COPY_HOME, LOAD, RESTORE_BUCKET, RECHARGE, TIDY) = re.findall(
    r"^```bash\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE
)
SCHEMA = {"fields": [{"name": "age", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}}]}
ROOM_FOR_THREE = {"epsilon_cap": 3.5, "max_order_epsilon": 1, "delta": 0, "buyer_share": 1}


def attempt(stack, commands):
    settings = stack.environment | {"BACKUP": str(stack.folder / "backup")}
    settings["PATH"] = f"{stack.stoa.parent}:{POSTGRES}:{settings['PATH']}"
    settings.pop("AWS_CA_BUNDLE", None)  # some versions of rclone cannot start with one
    return subprocess.run(["bash", "-uc", commands], env=settings, capture_output=True, text=True)


def run(stack, *blocks):
    for commands in blocks:
        done = attempt(stack, commands)
        assert done.returncode == 0, done.stderr
    return done.stdout


def listed(stack, seed):
    ages = random.Random(seed).choices(range(100), k=2000)
    (file := stack.folder / f"ages-{seed}.csv").write_text("\n".join(["age", *map(str, ages)]))
    return stack.market.list(file, SCHEMA, **ROOM_FOR_THREE)


def wish(dataset, rows):
    return {"dataset": dataset, "product": "synthetic-table", "epsilon": 1, "options": {"rows": rows}, "fresh": True}


def refusal(stack, dataset):
    with stack.market.client("buyer") as buyer:
        answer = buyer.post("orders/", json=wish(dataset, rows=99))
    assert answer.status_code == 409, answer.text
    return answer.json()


def spending(stack):
    return dict(stack.rows("SELECT id, spent_units FROM ledger_ledger"))


@pytest.mark.parametrize("has_bucket", [True, False] if THOROUGH else [True])
def test_a_restore_sells_nothing_until_the_sales_since_the_backup_are_charged_again(tmp_path, has_bucket):
    need(shutil.which("rclone") or not has_bucket, "rclone")
    copy, put_back = (
        (NAME_BUCKET + COPY_BUCKET, NAME_BUCKET + RESTORE_BUCKET) if has_bucket else (COPY_HOME, RESTORE_HOME)
    )
    with production(tmp_path, has_bucket=has_bucket) as stack:
        market, dataset = stack.market, listed(stack, seed=0)
        kept = market.buy(**wish(dataset, rows=10))
        content, backed_up = market.download(kept, "data.csv"), spending(stack)
        run(stack, DUMP, copy)
        market.buy(**wish(dataset, rows=20))
        listed(stack, seed=1)
        truth = spending(stack)

        stack.node.stop()
        run(stack, LOAD, put_back)
        assert spending(stack) == backed_up != truth
        assert "before_restore" in attempt(stack, LOAD).stderr
        stack.node.start()
        assert "limit" not in refusal(stack, dataset)  # the budget that it knows has room
        assert "lost 1 charge" in stack.problems()

        assert "agrees with its records" in run(stack, RECHARGE)
        run(stack, TIDY)
        assert spending(stack) == truth
        assert market.download(kept, "data.csv") == content
        market.buy(**wish(dataset, rows=30))
        assert refusal(stack, dataset)["limit"]
        verified = stack.command("verify")
        assert (verified.returncode, verified.stderr) == (0, "")
        with pytest.raises(psycopg.IntegrityError, match="append-only"):
            stack.rows("DELETE FROM ledger_entry")
