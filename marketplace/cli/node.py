"""A whole node on one machine: the web server, the workers and the gateway, as child processes."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import click
import django
from celery.platforms import set_pdeathsig
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader

from marketplace.jobs import broker

_STOP_SECONDS = 10
# Arrow follows OpenMP's limit.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "ARROW_IO_THREADS")


def set_up_django(migrate: bool = True) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
    django.setup()
    if migrate:
        require_known_tables()
        call_command("migrate", verbosity=0, skip_checks=True)
        from marketplace import restoring

        restoring.complete_receipts()
        for problem in restoring.problems():
            click.echo(problem, err=True)


def require_known_tables() -> None:
    """The migrations that a database has had are its format's version."""
    loader = MigrationLoader(connection)
    if unknown := sorted(loader.applied_migrations.keys() - loader.disk_migrations.keys()):
        raise click.ClickException(f"A newer Stoa has changed this database ({'.'.join(unknown[0])}). Upgrade Stoa.")


@dataclass(frozen=True)
class Program:
    name: str
    module_and_arguments: tuple[str, ...]
    one_thread: bool = False
    listener: socket.socket | None = None

    @property
    def command(self) -> list[str]:
        # -P keeps the working folder off the import path, where a folder named "workers" would shadow ours.
        return [sys.executable, "-P", "-m", *self.module_and_arguments]

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **dict.fromkeys(_THREAD_LIMITS if self.one_thread else (), "1")}


def web_program(listener: socket.socket) -> Program:
    options = ("--workers=2", "--threads=8", "--preload", "--log-level=warning", "marketplace.wsgi")
    return Program("The web server", _gunicorn(listener, options), listener=listener)


def gateway_program(listener: socket.socket) -> Program:
    """One process holds everyone's positions. Gunicorn's warnings and errors quote requests, so they are off."""
    options = ("--workers=1", "--threads=16", "--log-level=critical", "marketplace.gateway.wsgi")
    return Program("The gateway", _gunicorn(listener, options), one_thread=True, listener=listener)


def _gunicorn(listener: socket.socket, options: tuple[str, ...]) -> tuple[str, ...]:
    return ("gunicorn", f"--bind=fd://{listener.fileno()}", "--no-control-socket", *options)


def worker_program(pool: str, concurrency: int) -> Program:
    """A map worker's process uses one core, so that a pool's size says how many it takes."""
    maps = pool == "map"
    options = [f"--concurrency={concurrency}", f"--hostname={pool}@%h", "--loglevel=warning"]
    if maps:
        options += [f"--queues={broker.MAP_QUEUE}", f"--pool={'solo' if concurrency == 1 else 'prefork'}"]
    return Program(f"The {pool} pool", ("celery", "--app=workers.app", "--quiet", "worker", *options), maps)


def become(program: Program) -> None:
    """Replace this process, so that signals reach the program itself."""
    os.execve(sys.executable, program.command, program.environment)


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {option}."
        ) from None
    # Gunicorn leaves this off on a socket that it is handed, and a small answer then waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@dataclass
class Node:
    listener: socket.socket
    _children: dict[Program, subprocess.Popen[bytes]] = field(default_factory=dict)
    _has_gateway: bool = False
    _gateway_error: str = ""

    @property
    def url(self) -> str:
        host, port = self.listener.getsockname()[:2]
        return f"http://{host}:{port}"

    def start(self, program: Program) -> None:
        sockets = [program.listener.fileno()] if program.listener else []
        environment = {"STOA_URL": self.url} | program.environment
        # If this process is killed outright, children that lived on would keep the port from its next start.
        end_with_us = partial(set_pdeathsig, "SIGKILL")
        self._children[program] = subprocess.Popen(
            program.command, env=environment, pass_fds=sockets, preexec_fn=end_with_us
        )

    def watch(self) -> None:
        """Run until interrupted, restarting any child that ends."""
        while True:
            if not self._has_gateway and _is_gateway_set_up():
                self._start_gateway()
            time.sleep(1)
            for program, child in list(self._children.items()):
                if child.poll() is not None:
                    click.echo(f"{program.name} ended with status {child.returncode}, and is restarting.", err=True)
                    self.start(program)

    def _start_gateway(self) -> None:
        """The market runs on while the port is taken."""
        host = self.listener.getsockname()[0]
        try:
            listener = listen(host, settings.STOA_GATEWAY_PORT, "STOA_GATEWAY_PORT")
        except click.ClickException as error:
            if error.message != self._gateway_error:
                click.echo(f"The gateway is not running. {error.message}", err=True)
            self._gateway_error = error.message
        else:
            self.start(gateway_program(listener))
            self._has_gateway = True
            click.echo(f"The gateway is at http://{host}:{listener.getsockname()[1]}.")

    def stop(self) -> None:
        """A job that is cut short is sent again at the next start."""
        for interruption in (signal.SIGINT, signal.SIGTERM):  # a second one would leave children behind
            signal.signal(interruption, signal.SIG_IGN)
        for child in self._children.values():
            child.send_signal(signal.SIGQUIT)
        for child in self._children.values():
            try:
                child.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


def _is_gateway_set_up() -> bool:
    try:
        return bool(apps.get_model("gateway", "Gateway").objects.exists())
    except DatabaseError:
        connection.close()
        return False


@contextmanager
def running_node(host: str, port: int) -> Iterator[Node]:
    node = Node(listen(host, port))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        node.start(web_program(node.listener))
        node.start(worker_program("jobs", 2))
        if broker.is_redis():
            node.start(worker_program("map", 2))
        yield node
    except KeyboardInterrupt:
        pass
    finally:
        node.stop()


host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port."
)
