"""A whole node on one machine: the web server and the workers, as child processes."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import click
import django
from django.core.management import call_command

_STOP_SECONDS = 10


def set_up_django(migrate: bool = True) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
    django.setup()
    if migrate:
        call_command("migrate", verbosity=0, skip_checks=True)


@dataclass
class Node:
    listener: socket.socket
    _children: dict[tuple[str, ...], subprocess.Popen[bytes]] = field(default_factory=dict)

    @property
    def url(self) -> str:
        host, port = self.listener.getsockname()[:2]
        return f"http://{host}:{port}"

    def start(self, *module_and_arguments: str) -> None:
        # -P keeps the working folder off the import path, where a folder named "workers" would shadow ours.
        command = [sys.executable, "-P", "-m", *module_and_arguments]
        self._children[module_and_arguments] = subprocess.Popen(command, pass_fds=[self.listener.fileno()])

    def watch(self) -> None:
        """Run until interrupted, restarting any child that ends."""
        while True:
            time.sleep(1)
            for command, child in list(self._children.items()):
                if child.poll() is not None:
                    click.echo(f"{command[0]} ended with status {child.returncode}, and is restarting.", err=True)
                    self.start(*command)

    def stop(self) -> None:
        """A job that is cut short is sent again at the next start."""
        for child in self._children.values():
            child.send_signal(signal.SIGQUIT)
        for child in self._children.values():
            try:
                child.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


@contextmanager
def running_node(host: str, port: int) -> Iterator[Node]:
    try:
        node = Node(socket.create_server((host, port)))
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        bind = f"--bind=fd://{node.listener.fileno()}"
        web = ("--workers=2", "--threads=8", "--log-level=warning", "--no-control-socket")
        node.start("gunicorn", bind, *web, "marketplace.wsgi")
        node.start("celery", "--app=workers.app", "--quiet", "worker", "--concurrency=2", "--loglevel=warning")
        yield node
    except KeyboardInterrupt:
        pass
    finally:
        node.stop()


port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port."
)
