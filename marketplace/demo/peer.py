"""The second node of `stoa demo --peer`: another demo, in a folder of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mechanisms.errors import InputError


@dataclass(frozen=True)
class SecondNode:
    process: "subprocess.Popen[bytes]"
    ready_file: Path

    def wait(self) -> Any:
        """Its address, tokens and passwords, once its table is listed."""
        while not self.ready_file.exists():
            if self.process.poll() is not None:
                raise InputError("The demo stopped: its second node ended. Try again with an empty STOA_HOME.")
            time.sleep(0.25)
        return json.loads(self.ready_file.read_text())


@contextmanager
def running_peer(home: Path) -> Iterator[SecondNode]:
    """It takes none of this node's servers or secrets, or the two would be one node."""
    ready_file = home / "demo.json"
    ready_file.unlink(missing_ok=True)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STOA_")}
    own = {"STOA_HOME": str(home), "STOA_GATEWAY_PORT": "0", "STOA_HARVEST_SECONDS": os.environ["STOA_HARVEST_SECONDS"]}
    stoa = [sys.executable, "-P", "-c", "from marketplace.cli import stoa; stoa()"]
    process = subprocess.Popen([*stoa, "demo", "--port=0", "--second"], env=inherited | own, stdout=subprocess.DEVNULL)
    try:
        yield SecondNode(process, ready_file)
    finally:
        process.terminate()
        process.wait()
