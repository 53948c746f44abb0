"""Fetching a release's file: whole, checked, and only into the folder that was asked for."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import httpx

from stoa import display
from stoa.connection import Connection
from stoa.errors import BadAnswer, ChecksumMismatch
from stoa.progress import Progress

_PLAIN_NAME = re.compile(r"\w([\w.-]{0,150}\w)?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows, in every folder
_OPEN_NO_LINK = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


@dataclass(frozen=True)
class File:
    name: str
    size: int
    sha256: str

    def __post_init__(self) -> None:
        if not _PLAIN_NAME.fullmatch(self.name) or _DEVICE.fullmatch(self.name):
            raise BadAnswer(
                f"The market names a file {self.name!r}, which is not a plain file name. Nothing was saved."
            )

    def is_at(self, path: Path) -> bool:
        if not (path.is_file() and path.stat().st_size == self.size):
            return False
        with path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self.sha256


def fetch(connection: Connection, path: str, file: File, folder: Path) -> Path:
    """The file has its name only once it is whole. Until then it is a hidden part, which a later call goes on with."""
    target, part, task = folder / file.name, folder / f".{file.name}.part", f"Downloading {file.name}"
    if file.is_at(target):
        return target
    for _ in range(2):  # a part that was left here may be of another release
        with os.fdopen(os.open(part, _OPEN_NO_LINK, 0o666), "r+b") as out:
            out.seek(0, os.SEEK_END)
            connection.retrying(lambda: _fetch_rest(connection, path, file, out, task), out.tell)
        if file.is_at(part):
            connection.report(Progress(task, display.size(file.size), 1, is_over=True))
            return part.replace(target)
        part.unlink()
    raise ChecksumMismatch(f"{file.name} does not match its checksum, so it was not kept. Tell the market's operator.")


def _fetch_rest(connection: Connection, path: str, file: File, out: BinaryIO, task: str) -> None:
    if out.tell() >= file.size:
        return
    rest = {"Range": f"bytes={out.tell()}-", "If-Range": f'"{file.sha256}"'} if out.tell() else {}
    with connection.stream("GET", path, headers={"Accept-Encoding": "identity", **rest}) as response:
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            out.seek(0)
            out.truncate()
        for chunk in response.iter_bytes():
            out.write(chunk)
            if out.tell() > file.size:
                return  # the checksum refuses it, and the disk does not fill
            connection.report(Progress(task, display.size(file.size), out.tell() / file.size))
        if out.tell() < file.size and "Content-Length" not in response.headers:
            raise httpx.ReadError("The file was cut short.")
