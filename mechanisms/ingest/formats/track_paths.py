"""Whose track a file in a zip is, by a declared rule that sees its own path alone."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from mechanisms.ingest.cells.text_table import name_key
from mechanisms.wording import counted, quoted

DEPTHS = tuple(f"folder {depth}" for depth in range(1, 10))
RULES = ("folder", "file", *DEPTHS)
_DATE = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}")


def owners(path: PurePosixPath) -> dict[str, str]:
    """The person by each rule that gives one."""
    depths = dict(zip(DEPTHS, map(name_key, path.parent.parts), strict=False))
    return {"file": name_key(path.stem), **depths} | ({"folder": held[-1]} if (held := _holder(path)) else {})


def describe_rule(rule: str, paths: Sequence[PurePosixPath]) -> str:
    people = [owners(path).get(rule) for path in paths]
    examples = ", ".join(
        f"{quoted(people[at] or '') if people[at] else 'no one'} for {quoted(str(paths[at]))}"
        for at in sorted({0, min(1, len(paths) - 1), len(paths) - 1})
    )
    return f'As the person, "{rule}" gives {counted(len(set(people) - {None}), "person")}: {examples}.'


def why_folder_splits(paths: Sequence[PurePosixPath]) -> str | None:
    """It takes two top folders, so that nothing within one person's own is a cause."""
    below = _below_shared(paths)
    holders = Counter(folders[0] for folders in set(below) if folders)
    if len(nested := sorted(top for top, count in holders.items() if count > 1)) > 1:
        return f"{quoted(nested[0])} and {quoted(nested[1])} each hold tracks in several folders"
    if len(names := _recurring_names(paths)) > 1:
        return f"file names such as {quoted(names[0])} and {quoted(names[1])} recur under several folders"
    return None


def suggest_rule(paths: Sequence[PurePosixPath]) -> str | None:
    """Only advice, and only for folders side by side: a file's name may as well be a trip's as a person's."""
    if len(paths) == 1:
        return "file"
    below = set(_below_shared(paths))
    side_by_side = all(len(folders) == 1 for folders in below)
    if not side_by_side or _recurring_names(paths) or all(_DATE.fullmatch(folders[0]) for folders in below):
        return None
    return "folder"


def _holder(path: PurePosixPath) -> tuple[str, ...]:
    folders = tuple(map(name_key, path.parent.parts))
    return folders[:-1] if folders[-1:] == ("trajectory",) else folders


def _below_shared(paths: Sequence[PurePosixPath]) -> list[tuple[str, ...]]:
    """The folders down to each track's holder, without those that all tracks share."""
    holders = [_holder(path) for path in paths]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*holders, strict=False))))
    return [folders[shared:] for folders in holders]


def _recurring_names(paths: Sequence[PurePosixPath]) -> list[str]:
    """File names that stand under several top folders, if most do."""
    places = {(name_key(path.stem), folders[:1]) for path, folders in zip(paths, _below_shared(paths), strict=True)}
    uses = Counter(name for name, _ in places)
    recurring = sorted(name for name, count in uses.items() if count > 1)
    return recurring if 2 * len(recurring) > len(uses) else []
