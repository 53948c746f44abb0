"""A folder's import on PostgreSQL, Redis and a bucket, with the whole node killed before it is listed."""

import json
import math

import psycopg

from tests.support.call_folders import CALLS, calls, write_calls
from tests.support.machine import need
from tests.support.stacks import CAN_RUN_PRODUCTION, running_stack
from tests.system.e2e.market import wait_for

RECORDS, FILES, ROWS_A_PARTITION = 16_000, 8, 600  # each file is then a step
# Rows that are soon deleted again leave their trace in a table of the test's own, and a charge waits for its lock.
TRACE = """
CREATE TABLE made (what text);
CREATE FUNCTION trace() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO made VALUES (TG_ARGV[0]); RETURN NEW; END $$;
CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pg_advisory_xact_lock(23); RETURN NEW; END $$;
CREATE TRIGGER steps AFTER INSERT ON jobs_milestone FOR EACH ROW EXECUTE FUNCTION trace('step');
CREATE TRIGGER shared AFTER INSERT ON jobs_maptask FOR EACH ROW WHEN (NEW.charge_id IS NULL)
    EXECUTE FUNCTION trace('task');
CREATE TRIGGER held BEFORE INSERT ON ledger_entry FOR EACH ROW WHEN (NEW.kind = 'charge') EXECUTE FUNCTION wait();
"""


def test_map_workers_share_an_import_and_it_goes_on_after_a_kill(tmp_path):
    need(CAN_RUN_PRODUCTION, "PostgreSQL and Redis")
    folder = write_calls(tmp_path / "calls", calls(RECORDS), FILES)
    (schema := tmp_path / "schema.json").write_text(json.dumps(CALLS.to_dict()))
    piles = math.ceil(sum(file.stat().st_size for file in folder.iterdir()) / (256 * ROWS_A_PARTITION))
    terms = ["--provider=provider", "--title=Calls", "--epsilon-cap=4", f"--schema={schema}"]
    with running_stack(tmp_path, "production", has_bucket=True, STOA_ROWS_A_PARTITION=str(ROWS_A_PARTITION)) as stack:

        def made(what):
            return len(stack.rows(f"SELECT 1 FROM made WHERE what = '{what}'"))

        wait_for(lambda: stack.rows("SELECT 1 FROM jobs_worker WHERE pool = 'map'"), "a map worker")
        with psycopg.connect(stack.database_url) as database:
            database.execute(TRACE)
            database.commit()
            database.execute("SELECT pg_advisory_lock(23)")  # so that it cannot be listed before the kill
            dataset = stack.command("import", folder, *terms).stdout.strip()
            wait_for(lambda: made("step") > FILES, "the first pile to be sorted")
            stack.node.kill()
        stack.node.start()
        assert stack.market.settled("provider", f"datasets/{dataset}/")["status"] == "listed"
        [(notes, partitions)] = stack.rows(
            "SELECT notes, partitions FROM datasets_upload JOIN datasets_version v ON v.id = version_id"
        )
        assert f"Kept {RECORDS:,} records of 40 people." in notes
        assert len(partitions) > FILES
        assert made("step") == FILES + piles  # none was taken twice
        assert made("task") >= FILES + piles
        wait_for(lambda: not stack.rows("SELECT 1 FROM jobs_milestone"), "the steps to be deleted")
        assert not stack.problems()
