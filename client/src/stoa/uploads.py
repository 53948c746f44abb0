"""Sending a provider's files."""

import hashlib
import io
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from stoa import display
from stoa.connection import Connection, Json, given, to_json
from stoa.errors import NotListed
from stoa.progress import Listener, Progress
from stoa.records import Field, Resource

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = "str | os.PathLike[str] | pandas.DataFrame"
Schema: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]

_FILES = ("towers", "places", "outline", "file")  # `file` is required and goes last, so half a body is never taken


class Upload(Resource):
    """A file that is to become a version."""

    _collection = "uploads"
    status = Field[str]()
    file_name = Field[str]()
    version = Field[int | None]()
    notes = Field[list[str]]()
    error = Field[str]()
    review = Field[dict[str, Any] | None]()

    def wait(self, timeout: float | None = None) -> Self:
        """Until it is on sale. Raises `NotListed` if it fails, or is held for review."""
        self._wait_while(["pending"], f"The upload of {self.file_name}", timeout)
        if self.status == "failed":
            raise NotListed(self.error, self)
        return self

    def resume(self, *, timeout: float | None = None, **remedy: Any) -> Self:
        """Tries a held version again, with a remedy such as `period_end`, `domains` or `accept=True`."""
        return self._act("resume", ["pending", "listed"], **remedy).wait(timeout)

    def discard(self) -> None:
        """Gives up a held version."""
        self._connection.call("DELETE", self._path())

    def _heading(self) -> str:
        return f"Upload of {self.file_name}"

    def _facts(self) -> Mapping[str, object]:
        return {"Status": self.status, "Version": self.version, "Error": self.error, "Notes": " ".join(self.notes)}


def read_schema(schema: Schema | None) -> Mapping[str, Any] | Path | None:
    """A path is read when the call is written as JSON."""
    return schema if schema is None or isinstance(schema, Mapping) else Path(schema).expanduser()


def send(connection: Connection, path: str, fields: Mapping[str, Any]) -> Json:
    fields = given(fields)
    with ExitStack() as stack:
        paths = {name: _as_file(fields.pop(name), name, stack) for name in _FILES if name in fields}
        form = {name: _as_text(value) for name, value in fields.items()}
        files = {
            name: (each.name, stack.enter_context(_WatchedFile(each, connection.report)))
            for name, each in paths.items()
        }
        with connection.key_for(path, form, [file.digest() for _, file in files.values()]) as key:
            return connection.call("POST", path, key, data=form, files=files)


def _as_text(value: object) -> str:
    """A number or an object as JSON, and a date or a decimal without JSON's quotes."""
    return value if isinstance(value, str) else to_json(value).strip('"')


def _as_file(source: Source, name: str, stack: ExitStack) -> Path:
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    if not hasattr(source, "to_parquet"):
        raise TypeError(f"{name} must be a path or a pandas data frame, and not a {type(source).__name__}.")
    path = Path(stack.enter_context(TemporaryDirectory()), "frame.parquet")
    # A named index may be the person's id, without which each row would pass for a person.
    lost = [level for level in source.index.names if level is not None and level not in source.columns]
    (source.reset_index(lost) if lost else source).to_parquet(path, index=False)
    return path


class _WatchedFile(io.FileIO):
    def __init__(self, path: Path, report: Listener) -> None:
        super().__init__(path)
        self._task, self._size, self._report = f"Sending {path.name}", path.stat().st_size, report

    def digest(self) -> str:
        return hashlib.file_digest(self, "sha256").hexdigest()

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        self._report(Progress(self._task, display.size(self._size), self.tell() / (self._size or 1), not chunk))
        return chunk
