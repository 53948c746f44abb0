import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connections
from django.db.backends.sqlite3.base import DatabaseWrapper

from marketplace.core import write_queue


@pytest.fixture
def blocked(tmp_path, django_db_blocker):
    """A cursor of Django's, and another program that has the write lock."""
    file = tmp_path / "busy.sqlite3"
    ours = DatabaseWrapper(connections["default"].settings_dict | {"NAME": file, "OPTIONS": {"timeout": 0.2}}, "busy")
    with django_db_blocker.unblock(), closing(ours), closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n); BEGIN IMMEDIATE")
        yield ours.cursor(), other


def test_a_write_is_made_once_when_the_lock_is_free(blocked, monkeypatch):
    cursor, other = blocked
    monkeypatch.setattr(write_queue, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: other.commit()))
    cursor.execute("INSERT INTO t VALUES (1)")
    assert cursor.execute("SELECT n FROM t").fetchall() == [(1,)]


def test_a_lock_that_stays_taken_ends_the_wait_and_leaves_the_line_free(blocked):
    cursor, _ = blocked
    with pytest.raises(OperationalError, match="locked"):
        cursor.execute("BEGIN IMMEDIATE")
    assert cursor.execute("PRAGMA busy_timeout").fetchone() == (200,)
    assert not write_queue._first_in_line.locked()
