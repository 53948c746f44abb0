"""Finding the tables in a provider's folder."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import FolderFile
from mechanisms.ingest.formats.archives import ABOUT_THE_TABLE
from mechanisms.wording import quoted

MAX_FOLDER_FILES = 250_000
_HIDDEN = (".", "_", "~$")  # Spark and Hadoop put an underscore before all that is not data
_DOCUMENTS = (".md", ".pdf", ".htm", ".html", ".doc", ".docx", ".png", ".jpg", ".log", ".md5", ".sha256")
_ENDINGS = re.compile(r"(\.(csv|tsv|txt|parquet|pq|xlsx|json|jsonl|snappy|gz|zip))+$", re.IGNORECASE)


def folder_files(folder: Path, but: Collection[Path] = ()) -> tuple[FolderFile, ...]:
    """Those of its subfolders too, by name. A file of an unknown kind is taken, and so refused, not silently lost."""
    if (folder / "_delta_log").is_dir():
        raise InputError("This is a Delta table, whose files hold deleted rows too. Export it as Parquet.", "file")
    seen, found = {path.resolve() for path in (folder, *but)}, dict[str, FolderFile]()
    try:
        for path in _tables_in(folder, seen):
            file = FolderFile(path.relative_to(folder).as_posix(), path.stat().st_size, _opener(path))
            if file.size and (twin := found.setdefault(_ENDINGS.sub("", file.name), file)) is not file:
                raise InputError(
                    f"The folder has both {quoted(twin.name)} and {quoted(file.name)}, which may hold the same rows. "
                    "Remove one, or rename it if they differ.",
                    "file",
                )
            if len(found) > MAX_FOLDER_FILES:
                raise InputError(f"The folder has more than {MAX_FOLDER_FILES:,} files. Join some of them.", "file")
    except OSError as error:
        raise InputError(f"{quoted(str(error.filename))} cannot be opened: {error.strerror}.", "file") from None
    if not found:
        raise InputError("The folder has no table. Name the one that holds the Parquet or CSV files.", "file")
    return tuple(found.values())


def _opener(path: Path) -> Callable[[], AbstractContextManager[Path]]:
    return lambda: nullcontext(path)


def _tables_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, but to each file or folder only once."""
    for path in sorted(folder.iterdir()):
        name = path.name
        if name.startswith(_HIDDEN) or (real := path.resolve()) in seen:
            continue
        seen.add(real)
        if path.is_dir():
            yield from _tables_in(path, seen)
        elif not (name.lower().endswith(_DOCUMENTS) or ABOUT_THE_TABLE.fullmatch(name.lower())):
            yield path
