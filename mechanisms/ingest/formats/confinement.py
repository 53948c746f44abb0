"""Running a native reader in a process of its own, whose limits keep a damaged file from taking the machine."""

import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

WRONG_ENCODING = 3  # a reader's exit code


def command(module: str) -> list[str]:
    """It runs a module of this package, and imports nothing from the current folder."""
    return [sys.executable, "-P", "-m", f"{__package__}.{module}"]


def environment() -> dict[str, str]:
    paths = [str(Path(__file__).parents[3]), *filter(None, [os.environ.get("PYTHONPATH")])]
    # Each thread's buffers would count towards the limit.
    return os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(paths)}


def confine(memory: int, seconds: int | None = None) -> None:
    """Lower this process's limits, where the system lets it: macOS may refuse one on memory."""
    for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, memory), (resource.RLIMIT_CPU, seconds)):
        if most is not None:
            in_force = resource.getrlimit(kind)
            lowest = min(limit for limit in (most, *in_force) if limit != resource.RLIM_INFINITY)
            with suppress(ValueError, OSError):
                resource.setrlimit(kind, (lowest, in_force[1]))
