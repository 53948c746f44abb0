"""A whole node on one machine, with its programs as child processes."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import click
from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection

from marketplace.cli import programs
from marketplace.cli.node import bring_up_to_date, explaining_outages, set_up_django
from marketplace.cli.refusals import explaining_refusals
from marketplace.core.scratch import delete_abandoned_scratch
from marketplace.core.supervision import REQUESTS_TO_STOP, Child, Supervisor, fork
from marketplace.jobs import broker

_CONCURRENCY = 2
_PATIENCE_SECONDS = 10  # for what takes a moment, unless the machine or the database is overwhelmed


def run_node(host: str, port: int, meanwhile: Callable[[str], None]) -> None:
    """Until a signal stops it. `meanwhile` is given the node's address, in a process of its own."""
    set_up_django(migrate=False)
    _prepare()
    listener = programs.listen(host, port)
    url = programs.address_of(listener)
    if "STOA_URL" not in os.environ:
        os.environ["STOA_URL"] = settings.STOA_URL = url

    def without_the_port(run: Callable[[], object]) -> None:
        listener.close()
        run()

    jobs, command = partial(programs.run_jobs, _CONCURRENCY), _as_a_command(partial(meanwhile, url))
    supervisor = Supervisor()
    try:
        supervisor.start(
            Child("stoa-web", partial(programs.run_web, listener), signal.SIGTERM),
            Child("stoa-jobs", partial(without_the_port, jobs), signal.SIGTERM, _PATIENCE_SECONDS),
            Child("stoa", partial(without_the_port, command), signal.SIGTERM, _PATIENCE_SECONDS, runs_once=True),
        )
        if broker.is_redis():
            mappers = partial(programs.become, programs.map_program(_CONCURRENCY))
            supervisor.start(Child("stoa-map", mappers, signal.SIGQUIT))
        supervisor.watch(_Gateway(supervisor, host).start_if_set_up)
    finally:
        supervisor.stop()
        delete_abandoned_scratch()


def _prepare() -> None:
    """A child migrates, while this process loads the code that its children will share."""
    migrating = fork(Child("stoa-migrate", _as_a_command(_migrate)))
    for module in (programs.WEB_APP, programs.JOB_POOL):
        import_module(module)
    broker.load()
    migrating.join()
    if migrating.exitcode:
        sys.exit(1)


def _migrate() -> None:
    bring_up_to_date()
    broker.prepare()


def _as_a_command(work: Callable[[], object]) -> Callable[[], None]:
    def leave(*_: object) -> None:
        for request in REQUESTS_TO_STOP:  # a second one would cut its tidying short
            signal.signal(request, signal.SIG_IGN)
        sys.exit(1)

    def run() -> None:
        for request in REQUESTS_TO_STOP:
            signal.signal(request, leave)
        try:
            with explaining_refusals(), explaining_outages():
                work()
        except click.ClickException as error:
            error.show()
            sys.exit(error.exit_code)

    return run


@dataclass
class _Gateway:
    supervisor: Supervisor
    host: str
    _listener: socket.socket | None = None
    _error: str = ""

    def start_if_set_up(self) -> None:
        """The market runs on while the port is taken."""
        if self._listener or not _is_gateway_set_up():
            return
        try:
            self._listener = programs.listen(self.host, settings.STOA_GATEWAY_PORT, "STOA_GATEWAY_PORT")
        except click.ClickException as error:
            if error.message != self._error:
                click.echo(f"The gateway is not running. {error.message}", err=True)
            self._error = error.message
        else:
            gateway = partial(programs.become, programs.gateway_program(self._listener))
            self.supervisor.start(Child("stoa-gateway", gateway, signal.SIGQUIT))
            click.echo(f"The gateway is at {programs.address_of(self._listener)}.")


def _is_gateway_set_up() -> bool:
    try:
        return bool(apps.get_model("gateway", "Gateway").objects.exists())
    except DatabaseError:
        connection.close()
        return False
