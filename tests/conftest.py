"""Django for the tests: a throwaway STOA_HOME, and SQLite unless STOA_TEST_DATABASE_URL names another database."""

import atexit
import gc
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import django
import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection

pytest_plugins = ["tests.support.chance", "tests.support.quick"]

HOME = tempfile.mkdtemp(prefix="stoa-test-")
atexit.register(shutil.rmtree, HOME, ignore_errors=True)
Path(HOME, "secret-key").write_text("The same key in every run, since digests of people depend on it.")
os.environ.update(STOA_HOME=HOME, DJANGO_SETTINGS_MODULE="marketplace.settings")
os.environ.pop("STOA_BROKER_URL", None)
os.environ["STOA_DATABASE_URL"] = os.environ.get("STOA_TEST_DATABASE_URL", "")
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Servers that tests start, and the other test process, choose their own.
del os.environ["STOA_DATABASE_URL"], os.environ["DJANGO_SETTINGS_MODULE"]
if settings.DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, which threads can share.
    settings.DATABASES["default"].setdefault("TEST", {})["NAME"] = f"{HOME}/test.sqlite3"
    settings.DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
os.fsync = lambda descriptor: None  # no test cuts the power, and waiting for the disk took a fifth of each listing
gc.set_threshold(50_000)  # at 700, much of a test's time goes to searching for garbage
django.setup()

# Longest first. The files of each of these share servers, which should start once.
SHARED_SERVERS = ("nodes", "demo")
# Its cases share nothing, so they go last and one at a time, and both workers end together.
FILLER = "tests/mechanisms/privacy/test_audit.py"


def group_of(item):
    file = item.nodeid.split("::")[0]
    if file.startswith("tests/system/federation/"):
        return "nodes"
    return "demo" if file.startswith("tests/system/e2e/") and "market" in item.fixturenames else file


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """For `--dist loadgroup`. xdist reads the marks, and pytest-django sorts, in between."""
    groups = {item: group_of(item) for item in items}
    for item, group in groups.items():
        if group != FILLER:
            item.add_marker(pytest.mark.xdist_group(group))
    yield
    ranks = {group: rank for rank, group in enumerate(SHARED_SERVERS, -len(SHARED_SERVERS))} | {FILLER: 1}
    items.sort(key=lambda item: ranks.get(groups[item], 0))


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests themselves never become garbage


@pytest.fixture(scope="session", autouse=True)
def _flush_past_append_only_triggers():
    """Django empties the tables after a transactional test, and then sends the signal that puts the triggers back."""
    from marketplace.core.records import AppendOnly

    operations = type(connection.ops)
    flush = operations.execute_sql_flush
    tables = [model._meta.db_table for model in apps.get_models() if issubclass(model, AppendOnly)]
    drop = "DROP TRIGGER {}_no_delete" if connection.vendor == "sqlite" else "DROP TRIGGER append_only ON {}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "execute_sql_flush", lambda self, sql: flush(self, [*map(drop.format, tables), *sql]))
        yield


@contextmanager
def _files_rolled_back():
    """A test's rows are rolled back. Its files must go too, or the next test would see a restore."""

    def stored():
        return set(Path(HOME, "files").glob("*/**/*"))

    before = stored()
    yield
    for path in stored() - before:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


@pytest.fixture(scope="module", autouse=True)
def _files_of_a_module():
    with _files_rolled_back():
        yield


@pytest.fixture(autouse=True)
def _django_is_set_up_once(monkeypatch):
    """A command would set up logging again, and a library's old handler would then close pytest's own stream."""
    monkeypatch.setattr("django.setup", lambda **_: None)


@pytest.fixture(autouse=True)
def _files_of_a_test():
    with _files_rolled_back():
        yield


@pytest.fixture
def short_simulations(monkeypatch):
    """For tests that judge no accuracy. These loops only refine what was already measured."""
    monkeypatch.setattr("mechanisms.products.synthetic_mobility.files._FLOW_DRAWS", 2_000)
    monkeypatch.setattr("mechanisms.products.synthetic_mobility.routines.model.WARM_UP", 500)
    monkeypatch.setattr("mechanisms.products.synthetic_table.relations._FINAL_STEPS", 25)


@pytest.fixture
def admin(db):
    from tests.support import factories

    return factories.admin()


@pytest.fixture
def provider(db):
    from tests.support import factories

    return factories.provider()


@pytest.fixture
def buyer(db):
    from tests.support import factories

    return factories.buyer()
