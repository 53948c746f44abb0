"""Giving an empty database the tables that all the migrations would, in one step.

Django rebuilds its models after each operation of each migration, which takes seconds. Here they are built once.
"""

from django.db import connection
from django.db.migrations import Migration, RunPython, RunSQL, SeparateDatabaseAndState
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.operations.base import Operation


def create_if_empty() -> None:
    if connection.introspection.table_names():
        return
    executor = MigrationExecutor(connection)
    plan = [migration for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]
    state = executor.loader.project_state()
    with connection.schema_editor() as editor:  # one transaction, so a crash leaves the database empty
        for model in state.apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        editor.create_model(executor.recorder.Migration)
        while editor.deferred_sql:
            editor.execute(editor.deferred_sql.pop(0), None)
        for migration in plan:
            for operation in _beyond_the_models(migration):
                operation.database_forwards(migration.app_label, editor, state, state)
            executor.recorder.record_applied(migration.app_label, migration.name)


def _beyond_the_models(migration: Migration) -> list[Operation]:
    """Stoa's own code and SQL, which meet the latest tables here. Mark as `elidable` any that only converts rows."""
    if not migration.__module__.startswith("marketplace."):
        return []
    flat = (
        each
        for operation in migration.operations
        for each in (operation.database_operations if isinstance(operation, SeparateDatabaseAndState) else [operation])
    )
    return [each for each in flat if isinstance(each, RunPython | RunSQL) and not each.elidable]
