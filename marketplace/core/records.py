"""What the apps' models share."""

import uuid
from typing import Any

from django.apps import AppConfig
from django.core.validators import ProhibitNullCharactersValidator
from django.db import connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from marketplace.core.write_queue import queue_writes

PLAIN_TEXT = [ProhibitNullCharactersValidator()]


class Record(models.Model):
    """A row whose id may be shown: it tells nothing about other rows."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        abstract = True


class AppendOnly(Record):
    """A row that the database refuses to change or delete."""

    class Meta:
        abstract = True


def install_append_only_triggers(app_config: AppConfig, using: str, **_: Any) -> None:
    """Runs after every migration, since SQLite drops a table's triggers whenever Django alters it."""
    connection = connections[using]
    existing = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for model in app_config.get_models():
            if issubclass(model, AppendOnly) and model._meta.db_table in existing:
                for statement in _triggers(connection.vendor, model._meta.db_table):
                    cursor.execute(statement)


def _triggers(vendor: str, table: str) -> list[str]:
    if vendor == "sqlite":
        return [
            f"CREATE TRIGGER IF NOT EXISTS {table}_no_{event} BEFORE {event} ON {table} "
            "BEGIN SELECT RAISE(ABORT, 'This table is append-only.'); END"
            for event in ("update", "delete")
        ]
    return [
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'This table is append-only.'; END $$",
        f"CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()",
    ]


def limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A machine that freezes or drops off the network must not keep a ledger locked for longer than a job's lease."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET idle_in_transaction_session_timeout = '30s'")


connection_created.connect(limit_idle_transactions)
connection_created.connect(queue_writes)
models.signals.post_migrate.connect(install_append_only_triggers)
