"""Folders that show whether their process lives. The system unlocks one when that dies, however it dies."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


def make_locked(folder: Path) -> int:
    """It gets its name only once it is locked. Closing the handle that is returned unlocks it."""
    folder.parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    handle = os.open(draft, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        draft.rename(folder)
    except OSError:
        os.close(handle)
        raise
    return handle


def abandoned(parent: Path, pattern: str) -> Iterator[Path]:
    """Each is locked until the next is asked for."""
    for folder in parent.glob(pattern):
        try:
            handle = os.open(folder, os.O_RDONLY)
        except OSError:
            continue
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            continue
        else:
            yield folder
        finally:
            os.close(handle)
