"""What makes a process of Stoa's own start quickly. A program that only imports Stoa is left as it is."""

import atexit
import gc
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, a fifth of a start goes to searching modules for garbage


class _AllButPandas(PathFinder):
    """Stoa does not use pandas. Where it is installed, Arrow and DuckDB load it only to ask if a value is its own."""

    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if fullname == "pandas" else super().find_spec(fullname, path, target)


def hasten() -> None:
    sys.meta_path[:] = [_AllButPandas if finder is PathFinder else finder for finder in sys.meta_path]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # the system frees a whole process at once
