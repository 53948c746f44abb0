"""The programs that make up a node: the web server, the workers and the gateway."""

import os
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import click
from django.conf import settings

from marketplace.jobs import broker

# Arrow follows OpenMP's limit.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "ARROW_IO_THREADS")


@dataclass(frozen=True)
class Program:
    name: str
    module_and_arguments: tuple[str, ...]
    one_thread: bool = False
    listener: socket.socket | None = None

    @property
    def command(self) -> list[str]:
        # A worker stops at once, and leaves its semaphores to the process that tracks them.
        return [sys.executable, "-Wignore:semaphore_tracker", "-m", *self.module_and_arguments]

    @property
    def folder(self) -> Path:
        """Celery and gunicorn import from where they start, so that must be a folder that holds no code."""
        return Path(settings.STOA_HOME)

    @property
    def environment(self) -> dict[str, str]:
        limits = dict.fromkeys(_THREAD_LIMITS if self.one_thread else (), "1")
        return {**os.environ, "STOA_HOME": str(self.folder), **limits}


def web_program(listener: socket.socket) -> Program:
    longest = "--limit-request-line=8190"  # gunicorn's greatest; a quote's address holds every box that is ticked
    options = ("--workers=2", "--threads=8", "--preload", "--log-level=warning", longest, "marketplace.wsgi")
    return Program("The web server", _gunicorn(listener, options), listener=listener)


def gateway_program(listener: socket.socket) -> Program:
    """One process holds everyone's positions. Gunicorn's warnings and errors quote requests, so they are off."""
    threads = "--threads=512"  # started as needed; far more than may wait for a location server, so that hits never do
    options = ("--workers=1", threads, "--log-level=critical", "marketplace.gateway.wsgi")
    return Program("The gateway", _gunicorn(listener, options), one_thread=True, listener=listener)


def _gunicorn(listener: socket.socket, options: tuple[str, ...]) -> tuple[str, ...]:
    return ("gunicorn", f"--bind=fd://{listener.fileno()}", "--no-control-socket", *options)


def worker_program(pool: str, concurrency: int) -> Program:
    """A map worker's process uses one core, so that a pool's size says how many it takes."""
    maps = pool == "map"
    processes = concurrency if maps else concurrency + broker.SPARE_PROCESSES
    options = [f"--concurrency={processes}", f"--hostname={pool}@%h", "--loglevel=warning"]
    if maps:
        options += [f"--queues={broker.MAP_QUEUE}", f"--pool={'solo' if concurrency == 1 else 'prefork'}"]
    return Program(f"The {pool} pool", ("celery", "--app=workers.app", "--quiet", "worker", *options), maps)


def become(program: Program) -> None:
    """Replace this process, so that signals reach the program itself."""
    if program.listener:
        program.listener.set_inheritable(True)
    environment = program.environment
    os.chdir(program.folder)
    os.execve(sys.executable, program.command, environment)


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


host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port."
)
