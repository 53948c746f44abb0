"""Finding the tables in a provider's folder."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import FolderFile
from mechanisms.ingest.formats.archives import ABOUT_THE_TABLE
from mechanisms.ingest.formats.text_lines import first_bytes
from mechanisms.wording import quoted

MAX_FOLDER_FILES = 250_000
_HIDDEN = (".", "_", "~$")  # Spark and Hadoop put an underscore before all that is not data
_DOCUMENTS = (
    ".md",
    ".pdf",
    ".htm",
    ".html",
    ".doc",
    ".docx",
    ".png",
    ".jpg",
    ".log",
    ".md5",
    ".sha256",
    "md5sums",
    "sha256sums",
)
_MOST_WITHOUT_ROWS = 2**16  # bytes
_BLANK = b' \t"\0\xef\xbb\xbf\xfe\xff'  # with byte-order marks, and what pandas leaves of an empty frame
_ENDINGS = re.compile(r"(\.(csv|tsv|txt|parquet|pq|xlsx|json|jsonl|snappy|gz|zip))+$", re.IGNORECASE)


def folder_files(folder: Path, but: Collection[Path] = ()) -> tuple[FolderFile, ...]:
    """Those of its subfolders too, by name. A file of an unknown kind is taken, and so refused, not silently lost."""
    if (folder / "_delta_log").is_dir():
        raise InputError("This is a Delta table, whose files hold deleted rows too. Export it as Parquet.", "file")
    found: dict[str, FolderFile] = {}
    headers: list[FolderFile] = []
    try:
        for path in _tables_in(folder, {path.resolve() for path in (folder, *but)}):
            file = FolderFile(path.relative_to(folder).as_posix(), path.stat().st_size, _opener(path))
            if (lines := _lines_in(path, file.size)) == 1:
                headers.append(file)
            elif lines and (twin := found.setdefault(_ENDINGS.sub("", file.name), file)) is not file:
                raise _both(twin, file, "may hold the same rows. Remove one, or rename it if they differ")
            if len(found) + len(headers) > MAX_FOLDER_FILES:
                raise InputError(f"The folder has more than {MAX_FOLDER_FILES:,} files. Join some of them.", "file")
        _refuse_copies(folder, found.values())
    except OSError as error:
        raise InputError(f"{quoted(str(error.filename))} cannot be opened: {error.strerror}.", "file") from None
    if not (found or headers):
        raise InputError("The folder has no table. Name the one that holds the Parquet or CSV files.", "file")
    # The first file stands for the folder, so it must have rows. A lone line is read all the same, as it may be one.
    return *found.values(), *headers


def _lines_in(path: Path, size: int) -> int:
    """0 for a day without rows that was saved as nothing, 1 for what may be a header alone, and otherwise 2."""
    if size > _MOST_WITHOUT_ROWS:
        return 2
    try:
        start = first_bytes(path, _MOST_WITHOUT_ROWS)
        if start.startswith(b"PAR1"):
            return 2 if pq.read_metadata(path).num_rows else 0
    except (InputError, pa.ArrowException):  # ingest will name the damage
        return 2
    lines = [line for line in start.splitlines() if line.strip(_BLANK)]
    return min(len(lines) + (b"{" in start), 2)


def _refuse_copies(folder: Path, files: Iterable[FolderFile]) -> None:
    """Only files of the same size are read, and only those that begin alike are read to the end."""
    for same_size in _alike(files, lambda file: file.size):
        for same_start in _alike(same_size, lambda file: hash(_start_of(folder / file.name))):
            for first, second, *_ in _alike(same_start, lambda file: _digest_of(folder / file.name)):
                raise _both(first, second, "are the same, so that their rows would count twice. Remove one")


def _alike(files: Iterable[FolderFile], mark: Callable[[FolderFile], object]) -> list[list[FolderFile]]:
    groups: dict[object, list[FolderFile]] = {}
    for file in files:
        groups.setdefault(mark(file), []).append(file)
    return [group for group in groups.values() if len(group) > 1]


def _start_of(path: Path) -> bytes:
    with path.open("rb") as content:
        return content.read(_MOST_WITHOUT_ROWS)


def _digest_of(path: Path) -> bytes:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _both(first: FolderFile, second: FolderFile, problem: str) -> InputError:
    return InputError(f"The folder has both {quoted(first.name)} and {quoted(second.name)}, which {problem}.", "file")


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
