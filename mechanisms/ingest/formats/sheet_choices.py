"""The values that `sheet` can take for a file, so that its provider can choose one and need not type it."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipInfo

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import name_key
from mechanisms.ingest.formats import archives
from mechanisms.ingest.formats.recognising import OFFICE, ZIP
from mechanisms.ingest.formats.sheet_table import check_size, is_workbook, sheet_names
from mechanisms.ingest.formats.text_lines import first_bytes, is_gzip
from mechanisms.ingest.formats.track_table import is_track

_WORKBOOK = re.compile(r".*\.(xls[xmb]?|ods)(\.gz)?", re.IGNORECASE)


def sheet_choices(source: Source) -> list[str]:
    """A workbook's sheets or a zip's tables. It reads no cell, and has none for a file that cannot be opened."""
    if source.files:
        with source.first() as path:
            return sheet_choices(replace(source, path=path, files=()))
    with suppress(InputError):
        start = first_bytes(source.path, 8)
        if not start.startswith((*ZIP, OFFICE)):
            return []
        if is_gzip(source.path):
            return _once_unpacked(source, lambda into: archives.unpack_gzip(source, into))
        members = [] if start.startswith(OFFICE) else archives.list_members(source.path)
        if not members or is_workbook(members):
            check_size(source, sum(member.file_size for member in members) or source.path.stat().st_size)
            return sheet_names(source)
        if not (source.packed_bytes or any(map(is_track, members))):
            return _tables(source, members)
    return []


def _tables(source: Source, members: list[ZipInfo]) -> list[str]:
    """Only the workbook that is picked already is unpacked for its sheets, since a zip may hold many."""
    uses = Counter(name_key(archives.member_path(member).name) for member in members)
    choices = {}
    for table in archives.tables_among(members):
        path = archives.member_path(table)
        choices[table] = [path.name if uses[name_key(path.name)] == 1 else str(path)]
    with suppress(InputError):
        picked = archives.pick_table(source, members)[0]
        if picked in choices and _WORKBOOK.fullmatch(picked.filename):
            check_size(source, picked.file_size)
            if len(sheets := _once_unpacked(source, lambda into: archives.unpack_member(source, picked, into))) > 1:
                choices[picked] = [f"{choices[picked][0]}/{sheet}" for sheet in sheets]
    return [name for names in choices.values() for name in names]


def _once_unpacked(source: Source, unpack: Callable[[Path], None]) -> list[str]:
    with TemporaryDirectory(prefix="stoa-") as folder:
        unpack(path := Path(folder, "table"))
        return sheet_choices(replace(source, path=path, packed_bytes=source.packed_bytes or source.path.stat().st_size))
