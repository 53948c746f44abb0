"""Finding the one table in a zip, and unpacking it or a gzip file within the limits."""

import gzip
import re
import shutil
import zlib
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source, where_to_pick
from mechanisms.ingest.cells.text_table import name_key, unpacked_limit
from mechanisms.ingest.formats.text_lines import check_packing
from mechanisms.wording import listed, quoted

BOUNDED_METHODS = (ZIP_STORED, ZIP_DEFLATED)  # unpacking by any other cannot be stopped at a size
ZIP_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)

# Only to choose among a zip's files. The one that is chosen is then told by its content.
_TABLE = re.compile(
    r".*\.(csv|tsv|psv|tab|txt|dat|data|xls[xmb]?|ods|parquet|pq|json|jsonl|ndjson|dta|z?sav|por|sas7bdat|xpt)(\.gz)?"
)
ABOUT_THE_TABLE = re.compile(
    r"(.*[\W_])?(read[ _-]?me|liesmich|lisezmoi|code[ _-]?book|data[ _-]?dictionary)([\W_].*)?"
    r"|(licen[cs]e|copying|citation|changelog|manifest|metadata)(\.(txt|md|json))?|notes?\.txt"
    r"|(.*[\W_])?(schema|datapackage|metadata)\.json|thumbs\.db|desktop\.ini"
)


def list_members(path: Path) -> list[ZipInfo]:
    try:
        with ZipFile(path) as archive:
            return archive.infolist()
    except (BadZipFile, ValueError, NotImplementedError):
        raise InputError("The zip or workbook is cut short or damaged. Save it again.", "file") from None


def member_path(member: ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))


def is_visible_file(member: ZipInfo) -> bool:
    hidden = any(part == "__MACOSX" or part.startswith((".", "~$")) for part in member_path(member).parts)
    return not hidden and not member.filename.endswith(("/", "\\"))


def tables_among(members: list[ZipInfo]) -> list[ZipInfo]:
    files = filter(is_visible_file, members)
    others = [file for file in files if not ABOUT_THE_TABLE.fullmatch(member_path(file).name.lower())]
    return [file for file in others if _TABLE.fullmatch(member_path(file).name.lower())] or others


def pick_table(source: Source, members: list[ZipInfo]) -> tuple[ZipInfo, str]:
    """The table, and what is left of `source.sheet` to pick a sheet in it, as in "sales.xlsx/May"."""
    files = [member for member in members if is_visible_file(member)]
    if picked := _picked(files, source.sheet):
        return picked
    tables = tables_among(members)
    if len(tables) == 1:
        return tables[0], source.sheet
    if not tables:
        held = f" It holds only {listed([file.filename for file in files], 3)}." if files else ""
        raise InputError(f"The zip has no table, and no .gpx or .plt tracks.{held} Upload the table itself.", "file")
    choices = listed([table.filename for table in tables], 30)
    if not source.takes_picks:
        raise InputError(f"The zip has several files: {choices}. Keep only the table.", "file")
    problem = f"no file {quoted(source.sheet)}" if source.sheet else "several files"
    raise InputError(
        f"The zip has {problem}. Which is the table: {choices}? Pick it {where_to_pick('sheet')}.", "sheet"
    )


def unpack_member(source: Source, member: ZipInfo, into: Path) -> None:
    # Unpacking stops at the member's stated size, so that can be trusted.
    if member.file_size > (limit := unpacked_limit(source)):
        raise InputError(
            f"It unpacks to more than {limit / 1e6:,.0f} MB, the limit for a zip of this size. "
            "Upload it unpacked, or in parts.",
            "file",
        )
    if member.compress_type not in BOUNDED_METHODS:
        raise InputError("It is packed by another method than the usual one, Deflate. Upload it unpacked.", "file")
    with into.open("wb") as copy:
        try:
            with ZipFile(source.path) as archive, archive.open(member) as file:
                shutil.copyfileobj(file, copy)
        except ZIP_DAMAGE:
            raise InputError("It is damaged or needs a password. Zip it again, with none.", "file") from None


def unpack_gzip(source: Source, into: Path) -> None:
    check_packing(source)
    with gzip.open(source.path) as file, into.open("wb") as copy:
        shutil.copyfileobj(file, copy)


def _picked(files: list[ZipInfo], pick: str) -> tuple[ZipInfo, str] | None:
    """By its whole path, or else by its name if no other file has that."""
    for spelt in (str, lambda path: path.name, lambda path: path.stem):
        for name, sheet in ((pick, ""), pick.rpartition("/")[::2]):
            found = [file for file in files if name and name_key(spelt(member_path(file))) == name_key(name)]
            if len(found) == 1:
                return found[0], sheet
    return None
