"""The lines of a text file, plain or gzipped."""

import gzip
import io
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import ENCODINGS, UTF_8, Source, where_to_pick
from mechanisms.ingest.cells.text_table import unpacked_limit
from mechanisms.threads import worked_ahead

T = TypeVar("T")
MAX_LINE_LENGTH = 32_000_000  # a line is held whole in memory
HEAD_LINES = 200  # more find a header below a longer preamble, and delay every opening
HEAD_LENGTH = 500_000  # bounds the head's memory where lines are long

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_GZIP_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)


class _Block(NamedTuple):
    text: str
    share_read: float
    is_before_long_line: bool = False


class Lines:
    """Taken one at a time or a block at a time, with their endings.

    Bytes that are not of the encoding stay in them as surrogates, for `check_encoding`.
    """

    def __init__(self, source: Source, block_length: int) -> None:
        self.taken = 0
        self.share_read = 0.0
        self._waiting: deque[str] = deque()
        self._blocks: Iterator[_Block] = self._read(source, block_length)

    def __iter__(self) -> Iterator[str]:
        while self._waiting or self.put_back(self.block()):
            self.taken += 1
            yield self._waiting.popleft()

    @property
    def is_between_blocks(self) -> bool:
        return not self._waiting

    def block(self) -> str:
        """The next whole lines, which the caller adds to `taken` or puts back. Empty at the file's end."""
        rest = "".join(self._waiting)
        self._waiting.clear()
        return rest or self._accepted(next(self._blocks, _Block("", self.share_read)))

    def skip(self, count: int) -> None:
        """It spares splitting all the rest of a block into lines."""
        while count and (block := self.block()):
            ends = [line.end() for line in islice(_LINE.finditer(block), count)]
            self.taken, count = self.taken + len(ends), count - len(ends)
            if rest := block[ends[-1] :]:
                self._blocks = chain([_Block(rest, self.share_read)], self._blocks)

    def prepared_blocks(self, prepare: Callable[[str], T]) -> Iterator[tuple[str, T]]:
        """Each further `block`, with what threads made of it meanwhile. One that is put back must be taken whole."""
        assert self.is_between_blocks
        with closing(worked_ahead(lambda block: (block, prepare(block.text)), self._blocks)) as prepared:
            self._blocks = (block for block, _ in prepared)  # for a record that runs into the next block
            for block, made in prepared:
                yield self._accepted(block), made

    def put_back(self, block: str) -> bool:
        self._waiting.extend(io.StringIO(block, newline=""))
        return bool(block)

    def _accepted(self, block: _Block) -> str:
        if block.is_before_long_line:
            number = self.taken + len(io.StringIO(block.text, newline="").readlines()) + 1
            raise InputError(
                f"Line {number:,} is longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                "Shorten it, and check that the file has one row a line.",
                "file",
            )
        self.share_read = block.share_read
        return block.text

    def _read(self, source: Source, length: int) -> Iterator[_Block]:
        with open_text(source, "surrogateescape", lambda: self.taken) as file:
            while text := file.read(length):
                rest = file.readline(MAX_LINE_LENGTH + 1)
                # By the bytes on disk, since a gzip file does not state its unpacked size.
                share = os.lseek(file.fileno(), 0, os.SEEK_CUR) / os.fstat(file.fileno()).st_size
                if len(text) + len(rest) > MAX_LINE_LENGTH:
                    start = max(text.rfind("\n"), text.rfind("\r")) + 1
                    if len(text) - start + len(rest) > MAX_LINE_LENGTH:
                        yield _Block(text[:start], share, is_before_long_line=True)
                        return
                yield _Block(text + rest, share)


@contextmanager
def open_text(source: Source, errors: str = "strict", lines_read: Callable[[], int] = int) -> Iterator[IO[str]]:
    opener = gzip.open if is_gzip(source.path) else open
    encoding = "utf-8-sig" if source.encoding == UTF_8 else source.encoding
    try:
        with opener(source.path, "rt", encoding=encoding, errors=errors, newline="") as file:
            yield file
    except _GZIP_DAMAGE:
        raise _damaged_gzip(lines_read()) from None
    except UnicodeError:
        raise wrong_encoding("The file", source) from None


def head(source: Source) -> list[str]:
    """The first lines, among which is the header."""
    found, length = [], 0
    for line in Lines(source, 1):
        found.append(line[: HEAD_LENGTH - length])
        length += len(line)
        if len(found) == HEAD_LINES or length >= HEAD_LENGTH:
            break
    return found


def check_encoding(line: str, number: int, source: Source) -> None:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise wrong_encoding(f"Line {number:,}", source) from None


def wrong_encoding(where: str, source: Source) -> InputError:
    problem, saving = f"{where} is not {ENCODINGS[source.encoding]} text.", 'the file as "CSV UTF-8"'
    if not source.takes_picks:
        return InputError(f"{problem} Save {saving}.", "file")
    picking = f"Pick the file's encoding, such as cp1252 or utf-16, {where_to_pick('encoding')}."
    return InputError(f"{problem} {picking} Or save {saving}.", "encoding")


def check_packing(source: Source) -> None:
    """Unpacking is far quicker than parsing, so a first pass refuses a gzip bomb early."""
    if not is_gzip(source.path):
        return
    limit = unpacked_limit(source)
    newlines = 0
    try:
        with gzip.open(source.path) as file:
            while block := file.read1(1 << 20):
                newlines += block.count(b"\n")
                if file.tell() > limit:
                    raise InputError(
                        f"The file unpacks to more than {limit / 1e6:,.0f} MB, the limit for a gzip file of its size. "
                        "Upload it unpacked, or in parts.",
                        "file",
                    )
    except _GZIP_DAMAGE:
        raise _damaged_gzip(newlines) from None


def first_bytes(path: Path, count: int) -> bytes:
    """Of the unpacked content."""
    try:
        with (gzip.open if is_gzip(path) else open)(path, "rb") as file:
            return bytes(file.read(count))
    except _GZIP_DAMAGE:
        raise _damaged_gzip(0) from None


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _damaged_gzip(lines_read: int) -> InputError:
    return InputError(
        f"The gzip file is cut short or damaged near line {lines_read + 1:,}. Compress the original again.", "file"
    )
