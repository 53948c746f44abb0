"""The name of a worker, which its processes share."""

import os
import socket
from uuid import uuid4

_VARIABLE = "STOA_WORKER_NAME"


def choose_name(pool: str) -> None:
    """Containers can share a host name and a process id, and so can one machine before and after a restart."""
    os.environ[_VARIABLE] = f"{pool}@{socket.gethostname()}, process {os.getpid()} ({uuid4().hex[:6]})"


def name() -> str:
    return os.environ[_VARIABLE]
