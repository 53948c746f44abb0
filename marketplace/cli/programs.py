"""The programs that make up a node: the web server, the workers and the gateway."""

import os
import socket
import sys
from dataclasses import dataclass
from pkgutil import resolve_name

import click
from django.conf import settings

from marketplace.core.supervision import end_with_parent
from marketplace.jobs import broker

WEB_APP, JOB_POOL = "marketplace.wsgi", "workers.job_pool"
# Arrow follows OpenMP's limit.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "ARROW_IO_THREADS")


def run_web(listener: socket.socket) -> None:
    longest = "--limit-request-line=8190"  # gunicorn's greatest; a quote's address holds every box that is ticked
    options = ("--workers=2", "--threads=8", "--preload", "--log-level=warning", longest, WEB_APP)
    _go_home()
    os.register_at_fork(after_in_child=end_with_parent)
    sys.argv = list(_gunicorn(listener, options))
    resolve_name("gunicorn.app.wsgiapp:run")()


def run_jobs(slots: int) -> None:
    _go_home()
    resolve_name(f"{JOB_POOL}:run")(slots)


def _go_home() -> None:
    """Celery and gunicorn import from where they start, so that must be a folder that holds no code."""
    os.environ["STOA_HOME"] = str(settings.STOA_HOME)
    os.chdir(settings.STOA_HOME)


@dataclass(frozen=True)
class Program:
    """One whose libraries keep to one thread. They read that limit as they load, so it needs a new interpreter."""

    module_and_arguments: tuple[str, ...]
    listener: socket.socket | None = None

    @property
    def command(self) -> list[str]:
        # A map worker stops at once, and leaves its semaphores to the process that tracks them.
        return [sys.executable, "-Wignore:semaphore_tracker", "-m", *self.module_and_arguments]

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "STOA_HOME": str(settings.STOA_HOME), **dict.fromkeys(_THREAD_LIMITS, "1")}


def gateway_program(listener: socket.socket) -> Program:
    """One process holds everyone's positions. Gunicorn's warnings and errors quote requests, so they are off."""
    threads = "--threads=512"  # started as needed; far more than may wait for a location server, so that hits never do
    options = ("--workers=1", threads, "--log-level=critical", "marketplace.gateway.wsgi")
    return Program(_gunicorn(listener, options), listener)


def _gunicorn(listener: socket.socket, options: tuple[str, ...]) -> tuple[str, ...]:
    return ("gunicorn", f"--bind=fd://{listener.fileno()}", "--no-control-socket", *options)


def map_program(concurrency: int) -> Program:
    """Each process uses one core, so that a pool's size says how many it takes."""
    options = [f"--concurrency={concurrency}", f"--pool={'solo' if concurrency == 1 else 'prefork'}"]
    options += [f"--queues={broker.MAP_QUEUE}", "--include=workers.map_pool", "--hostname=map@%h", "--loglevel=warning"]
    return Program(("celery", "--app=workers.app", "--quiet", "worker", *options))


def become(program: Program) -> None:
    """Replace this process, so that signals reach the program itself."""
    if program.listener:
        program.listener.set_inheritable(True)
    _go_home()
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


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{host}:{port}"


host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port."
)
