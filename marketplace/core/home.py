"""STOA_HOME, the folder that holds a node's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def open_home() -> Path:
    home = Path(os.environ.get("STOA_HOME") or "~/.stoa").expanduser().resolve()
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    home.chmod(0o700)
    return home


def secret_key(home: Path) -> str:
    path = home / "secret-key"
    if not path.exists():
        # A link appears whole or not at all, so processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text()
