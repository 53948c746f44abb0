"""A whole node on one machine, with its programs as child processes."""

import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import click
from celery.platforms import set_pdeathsig
from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection

from marketplace.cli.programs import Program, gateway_program, listen, web_program, worker_program
from marketplace.jobs import broker

_STOP_SECONDS = 10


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
            program.command, cwd=program.folder, env=environment, pass_fds=sockets, preexec_fn=end_with_us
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
        """A job that is cut short goes on at the next start."""
        for interruption in (signal.SIGINT, signal.SIGTERM):  # a second one would leave children behind
            signal.signal(interruption, signal.SIG_IGN)
        for child in self._children.values():
            child.send_signal(signal.SIGQUIT)
        deadline = time.monotonic() + _STOP_SECONDS
        for child in self._children.values():
            try:
                child.wait(deadline - time.monotonic())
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
        broker.prepare()
        node.start(web_program(node.listener))
        node.start(worker_program("jobs", 2))
        if broker.is_redis():
            node.start(worker_program("map", 2))
        yield node
    except KeyboardInterrupt:
        pass
    finally:
        node.stop()
