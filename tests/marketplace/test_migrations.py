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
