import re
from inspect import getmodule, getsource

from django.core.management import call_command
from django.db.migrations.loader import MigrationLoader

LIVE_CODE = re.compile(r"^\s*(from|import) (marketplace|mechanisms|workers)\b", re.MULTILINE)


def test_no_migration_imports_code_that_may_change():
    migrations = [type(each) for each in MigrationLoader(None).disk_migrations.values()]
    ours = [each for each in migrations if each.__module__.startswith("marketplace.")]
    assert len(ours) > 50
    assert not [each.__module__ for each in ours if LIVE_CODE.search(getsource(getmodule(each)))]
    assert LIVE_CODE.search("import uuid\nfrom mechanisms.schema.model import Schema\n")


def test_the_migrations_make_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
