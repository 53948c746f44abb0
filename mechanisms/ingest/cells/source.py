"""A provider's file, with what only they can say about how to open it. None of this is public."""

import codecs
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mechanisms.errors import InputError
from mechanisms.wording import quoted

UTF_8 = "utf-8"
ENCODINGS = {
    UTF_8: "UTF-8",
    "utf-16": "UTF-16 (Excel's Unicode Text)",
    "cp1252": "Western European (Windows-1252)",
    "iso8859-1": "Western European (Latin-1)",
    "iso8859-15": "Western European (Latin-9)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European (Windows-1250)",
    "iso8859-2": "Central European (Latin-2)",
    "cp1251": "Cyrillic (Windows-1251)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Windows Shift JIS)",
    "euc_jp": "Japanese (EUC-JP)",
    "gb18030": "Simplified Chinese (GB 18030, GBK)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
}


Progress = Callable[[float], None]
"""Told the share of a file's rows that has been read, which starts again with each pass."""


def unwatched(share: float) -> None:
    """The progress that no one asked for."""


@dataclass(frozen=True)
class FolderFile:
    name: str
    """Its path within the folder."""
    size: int
    opened: Callable[[], AbstractContextManager[Path]]
    """It may have to be fetched, so it is on this machine only while it is open."""


@dataclass(frozen=True)
class Source:
    path: Path
    encoding: str = UTF_8
    """For text: a key of `ENCODINGS`."""
    sheet: str = ""
    """A workbook's sheet, a zip's file, or both as in "sales.xlsx/May". It may be blank if there is only one."""
    takes_picks: bool = True
    progress: Progress = unwatched
    packed_bytes: int = 0
    """If it was unpacked from an archive, the size of that, by which any further unpacking is limited."""
    member: str = ""
    """Its name in the zip that it came from."""
    files: tuple[FolderFile, ...] = ()
    """Of a folder. They are read one after another as one table, in place of `path`."""
    is_local: bool = False
    """Whether it came from whoever runs this machine, so that only the disk limits its size."""

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files) if self.files else self.path.stat().st_size

    def first(self) -> AbstractContextManager[Path]:
        """The file, or a folder's first."""
        return self.files[0].opened() if self.files else nullcontext(self.path)


File = Source | Path
"""A plain path is a file for which nothing can be picked, such as a table of towers."""


def as_source(file: File) -> Source:
    return file if isinstance(file, Source) else Source(file, takes_picks=False)


def known_encoding(name: str) -> str:
    """The key in `ENCODINGS` for any of an encoding's usual names."""
    with suppress(LookupError, ValueError):
        if (key := codecs.lookup(name).name) in ENCODINGS:
            return key
    raise InputError(f"{quoted(name)} is not a known encoding. Pick one of {', '.join(ENCODINGS)}.", "encoding")


def asks_for_a_pick(error: str) -> bool:
    """Whether a stored refusal can be answered with another encoding or sheet."""
    return any(where_to_pick(option) in error for option in ("encoding", "sheet"))


def where_to_pick(option: str) -> str:
    return f'under "{option.title()}" in the portal, as "{option}" in the API, or with --{option}'
