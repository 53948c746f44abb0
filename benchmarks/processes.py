"""Runs a method as its own process, for its time and memory, and builds the environments that peers need."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

STOA = Path(sys.executable).with_name("stoa")
# A process's peak memory counts its parent's at the fork, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]), resource.RLIM_INFINITY))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
code = subprocess.run(sys.argv[2:], stdout=sys.stderr).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(abs(code))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measured(command, limit=1800):
    """Raises `TimeoutError` after `limit` seconds of CPU time."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, str(limit), *map(str, command)], capture_output=True, text=True
    )
    if done.returncode == signal.SIGXCPU:
        raise TimeoutError
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return Cost(time.perf_counter() - start, *map(float, done.stdout.split()))


@cache
def peer_python(requirement, *pins):
    """The interpreter of an environment that holds `requirement` alone, built on first use."""
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "stoa-peers", requirement.split("=")[0])
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", requirement, *pins], check=True, capture_output=True)
    return folder / "bin/python"
