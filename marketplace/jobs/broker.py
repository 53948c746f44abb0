"""The broker: Redis, or by default a SQLite file behind kombu's SQLAlchemy transport."""

import sqlite3
from contextlib import closing
from functools import cache
from importlib import import_module
from typing import Any

from django.conf import settings

WORK_TASK = "stoa.work"
MAP_QUEUE = "map"
MAP_TASK = "stoa.map"
_EMBEDDED = "sqla+sqlite:///"


def is_redis() -> bool:
    return bool(settings.STOA_BROKER_URL.startswith(("redis://", "rediss://", "redis+socket://")))


def celery_app(transport_options: dict[str, Any] | None = None, **options: Any) -> Any:
    """Celery and SQLAlchemy are imported here, since most commands send no message."""
    from celery import Celery

    timeouts: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 10}
    if settings.STOA_BROKER_URL.startswith(_EMBEDDED):
        from kombu.transport.sqlalchemy import Transport

        Transport.polling_interval = 0.25  # as a transport option, it would be passed to SQLAlchemy, which refuses it
        timeouts = {"connect_args": {"timeout": 10}}
    configuration = {
        "broker_url": settings.STOA_BROKER_URL,
        "broker_transport_options": timeouts | (transport_options or {}),
        "task_ignore_result": True,
        "task_routes": {MAP_TASK: {"queue": MAP_QUEUE}},
    }
    return Celery("stoa", config_source=configuration, **options)


def send(task: str, *row_ids: str) -> None:
    _sender().send_task(task, row_ids, retry=False)


def ping() -> None:
    """Raises if the broker does not answer."""
    with _sender().connection_for_write() as connection:
        connection.default_channel.queue_declare(_sender().conf.task_default_queue)


def prepare() -> None:
    """Two processes that both create the embedded queue clash, and a worker dies of it."""
    if settings.STOA_BROKER_URL.startswith(_EMBEDDED):
        ping()


def load() -> None:
    """Import what sending takes, and connect to nothing."""
    _sender()
    import_module("celery.result")
    if settings.STOA_BROKER_URL.startswith(_EMBEDDED):
        import_module("sqlalchemy.dialects.sqlite")


def map_queue_is_empty() -> bool:
    with _sender().pool.acquire(block=True) as connection:
        return not connection.default_channel.client.llen(MAP_QUEUE)


def prune() -> None:
    """The embedded broker hides the messages that it has delivered, and never deletes them."""
    if settings.STOA_BROKER_URL.startswith(_EMBEDDED):
        with closing(sqlite3.connect(settings.STOA_BROKER_URL.removeprefix(_EMBEDDED), timeout=10)) as file, file:
            if file.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchone():
                file.execute("DELETE FROM kombu_message WHERE NOT visible")


@cache
def _sender() -> Any:
    """Gives up at once on a broker that is down, since a request is waiting."""
    return celery_app({"max_retries": 0}, set_as_current=False)
