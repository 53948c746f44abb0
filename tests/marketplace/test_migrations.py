import os
import re
import subprocess
import sys
from inspect import getmodule, getsource

from django.db.migrations.loader import MigrationLoader

from tests.support.machine import CHECKOUT

LIVE_CODE = re.compile(r"^\s*(from|import) (marketplace|mechanisms|workers)\b", re.MULTILINE)


def test_no_migration_imports_code_that_may_change():
    migrations = [type(each) for each in MigrationLoader(None).disk_migrations.values()]
    ours = [each for each in migrations if each.__module__.startswith("marketplace.")]
    assert len(ours) > 50
    assert not [each.__module__ for each in ours if LIVE_CODE.search(getsource(getmodule(each)))]
    assert LIVE_CODE.search("import uuid\nfrom mechanisms.schema.model import Schema\n")


def test_the_migrations_make_the_models(tmp_path):
    """In a process of its own, since the tests patch the defaults of ids and seeds."""
    command = [sys.executable, "manage.py", "makemigrations", "--check", "--dry-run"]
    done = subprocess.run(command, cwd=CHECKOUT, env=os.environ | {"STOA_HOME": str(tmp_path)}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


DESCRIBING = """
import json, sys, django
django.setup()
from django.core.management import call_command
from django.db import connection
from marketplace.core.first_tables import create_if_empty
if sys.argv[1] == "at once":
    create_if_empty()
    call_command("migrate", check_unapplied=True, verbosity=0, skip_checks=True)
call_command("migrate", verbosity=0, skip_checks=True)
look, cursor = connection.introspection, connection.cursor()
for table in look.table_names(include_views=True):
    for column in look.get_table_description(cursor, table):
        print(table, column.name, column.type_code, column.null_ok, column.default, column.collation)
    for constraint in look.get_constraints(cursor, table).values():
        print(table, json.dumps(constraint, sort_keys=True))
    print(table, cursor.execute(f"SELECT count(*) FROM {table}").fetchall())
for name, sql in cursor.execute("SELECT name, sql FROM sqlite_master WHERE type IN ('index', 'trigger')").fetchall():
    print(sql if sql and ("WHERE" in sql or "TRIGGER" in sql) else "")
"""


def test_tables_made_at_once_are_those_that_the_migrations_make_one_by_one(tmp_path):
    def described(way):
        settings = {"STOA_HOME": str(tmp_path / way), "DJANGO_SETTINGS_MODULE": "marketplace.settings"}
        command = [sys.executable, "-c", DESCRIBING, way]
        return set(subprocess.check_output(command, cwd=CHECKOUT, env=os.environ | settings, text=True).splitlines())

    at_once = described("at once")
    assert len(at_once) > 500
    assert at_once == described("one by one")
