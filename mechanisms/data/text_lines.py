"""The lines of a text file, plain or gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from mechanisms.data.text_table import MAX_FILE_BYTES
from mechanisms.errors import InputError

MAX_LINE_LENGTH = 32_000_000
MAX_EXPANSION = 100
FREE_UNPACKED_BYTES = 100 * 10**6
HEAD_LINES = 200
HEAD_LENGTH = 500_000

_GZIP_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)


def lines(source: Path) -> Iterator[str]:
    """Each line with its ending. Bytes that are not UTF-8 stay in it as surrogates, for `check_encoding`."""
    opener = gzip.open if _is_gzip(source) else open
    number = 0
    try:
        with opener(source, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            while line := file.readline(MAX_LINE_LENGTH + 1):
                number += 1
                if len(line) > MAX_LINE_LENGTH:
                    raise InputError(
                        f"Line {number:,} is longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                        "Shorten it, and check that the file has one row a line.",
                        "file",
                    )
                yield line
    except _GZIP_DAMAGE:
        raise _damaged_gzip(number) from None


def head(source: Path) -> list[str]:
    """The first lines, among which is the header."""
    found, length = [], 0
    for line in lines(source):
        found.append(line[: HEAD_LENGTH - length])
        length += len(line)
        if len(found) == HEAD_LINES or length >= HEAD_LENGTH:
            break
    return found


def check_encoding(line: str, number: int) -> None:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise not_utf8(number) from None


def not_utf8(number: int) -> InputError:
    return InputError(
        f'Line {number:,} is not UTF-8 text. Save the file as "CSV UTF-8" or as Parquet, and try again.', "file"
    )


def check_packing(source: Path) -> None:
    """Unpacking is far quicker than parsing, so a first pass refuses a gzip bomb early."""
    if not _is_gzip(source):
        return
    limit = min(MAX_FILE_BYTES, FREE_UNPACKED_BYTES + MAX_EXPANSION * source.stat().st_size)
    newlines = 0
    try:
        with gzip.open(source) as file:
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


def _is_gzip(source: Path) -> bool:
    with source.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _damaged_gzip(lines_read: int) -> InputError:
    return InputError(
        f"The gzip file is cut short or damaged near line {lines_read + 1:,}. Compress the original again.", "file"
    )
