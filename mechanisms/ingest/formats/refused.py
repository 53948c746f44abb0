"""Formats that Stoa does not read, each refused by its name."""

import mmap
import re
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import puremagic

from mechanisms.errors import InputError
from mechanisms.ingest.formats.archives import BOUNDED_METHODS, ZIP_DAMAGE, member_path

_EXPORT = "Save its table as CSV, Excel or Parquet, and upload that."
_UNPACK = "Unpack it and upload the table, plain, gzipped or in a zip."
_FROM_MAP = "Export its points as CSV, with columns for latitude and longitude, or its tracks as GPX."
_AS_RECORDS = "Give one record a line (JSON Lines) or a plain array of records, or save the table as CSV."

Format = tuple[str, str]
"""What a file is, and the way out."""

JSON_DOCUMENT: Format = "a JSON document that is no list of records", _AS_RECORDS

# Those that puremagic lacks, mistakes or names obscurely, and those that start as text does.
_SIGNATURES: dict[bytes, Format] = {
    rb"\s*%PDF-\d": ("a PDF document", _EXPORT),
    rb"\{\\rtf": ("an RTF document", _EXPORT),
    rb"RD[ABX][23]\n": ("an R workspace (RData)", _EXPORT),
    rb"[XB]\n(\0\0\0[\2\3]|[\2\3]\0\0\0)": ("an R object (RDS)", _EXPORT),
    rb"ARROW1\0|FEA1.{0,60}\0|\xff{4}.{2}\0\0": ("a Feather or Arrow file", _EXPORT),
    rb"ORC[\0-\x08\n\x11].{0,20}[\0-\x08]": ("an ORC file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"\x89HDF\r\n": ("an HDF5 file", _EXPORT),
    rb"\x89PNG\r\n": ("a PNG image", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array", _EXPORT),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", _EXPORT),
    rb"\x80[\2-\5]": ("a Python pickle", _EXPORT),
    rb".{8}DUCK.\0\0\0": ("a DuckDB database", _EXPORT),
    rb"PGDMP\x01": ("a PostgreSQL dump", _EXPORT),
    rb"-- (MySQL|MariaDB|phpMyAdmin SQL) [Dd]ump|--\r?\n-- PostgreSQL database dump": ("an SQL dump", _EXPORT),
    rb"\*\*COMPRESSED\*\* \*\*COMPRESSED": ("a SAS CPORT file", "Upload the data set as .sas7bdat or .xpt."),
    rb"[\x03\x30\x31\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f].{8}\0\0": ("a dBase table (DBF)", _EXPORT),
    rb"\0\0\x27\x0a\0{20}": ("a shapefile", _FROM_MAP),
    rb"[\x0c\x0e].{7}\.FIT": ("a Garmin FIT file", _FROM_MAP),
    rb"BZh[1-9]1AY&SY": ("a bzip2 archive (bz2)", _UNPACK),
    rb"\xfd7zXZ\0": ("an xz archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard archive (zstd)", _UNPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"[^\n]{99}\0.{157}ustar": ("a tar archive", _UNPACK),
    rb"\x1f\x8b\x08": ("a gzip file inside another", _UNPACK),
}
_ZIPPED: dict[str, Format] = {
    r"word/document\d*\.xml": ("a Word document", _EXPORT),
    r"ppt/presentation\.xml": ("a PowerPoint presentation", _EXPORT),
    r"(.*/)?index/document\.iwa": ("an Apple Numbers, Pages or Keynote document", _EXPORT),
    r"doc\.kml": ("a zipped KML map (KMZ)", _FROM_MAP),
    r".*\.shp": ("a zipped shapefile", _FROM_MAP),
    r".*\.npy": ("a NumPy archive", _EXPORT),
}
_OFFICE_STREAMS: dict[str, Format] = {
    "EncryptedPackage": ("an Office file with a password", "Save it with none, and upload that."),
    "WordDocument": ("a Word document", _EXPORT),
    "PowerPoint Document": ("a PowerPoint presentation", _EXPORT),
}
_ROOTS: dict[str, Format] = {
    **dict.fromkeys(("html", "head", "meta", "body", "style", "table"), ("an HTML page", _EXPORT)),
    "kml": ("a KML map", _FROM_MAP),
    "trainingcenterdatabase": ("a Garmin TCX file", _FROM_MAP),
    "workbook": ("an XML spreadsheet of Excel 2003", _EXPORT),
    "svg": ("an SVG image", _EXPORT),
}
# A header such as <TICKER>,<DATE> is no markup.
MARKUP = re.compile(r"\s*<(\?xml|!doctype|!--|(gpx|html|kml)[\s>]|[\w:]+\s+[\w:]+=|[\w:]+>\s*<\w)", re.IGNORECASE)
_FIRST_ELEMENT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!doctype[^>\[]*>)*+<(?:\w+:)?(\w+)[\s>/]", re.I | re.S)
_GEOJSON = re.compile(
    r'\s*\{.*?"(type"\s*:\s*"(FeatureCollection|Topology)"|features"\s*:\s*\[\s*\{.*?"geometry")', re.DOTALL
)
_LISTS = re.compile(r'\s*\[\s*(\[\s*["\d\[{-]|\]\s*$)')
_BINARY_LINE = re.compile(r"[^\n\r]*[\0-\x08\x0e-\x1a]")
_UTF_16 = re.compile(rb"\xff\xfe|\xfe\xff|([^\0]\0){2}|(\0[^\0]){2}")


def refuse(found: Format | None) -> None:
    if found:
        raise InputError(f"The file is {found[0]}, which Stoa does not read. {found[1]}", "file")


def file_format(start: bytes, text: str) -> Format | None:
    """From its first bytes, and the same as text. None if it may be a table or a GPX track."""
    for signature, found in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return found
    if MARKUP.match(text) and (root := _FIRST_ELEMENT.match(text)) and root[1] != "gpx":
        return _ROOTS.get(root[1].lower(), ("XML, but not GPX", _EXPORT))
    if _GEOJSON.match(text):
        return "GeoJSON", _FROM_MAP
    if _LISTS.match(text):
        return JSON_DOCUMENT
    # Many signatures are a few letters, such as BM and ID3, so the library is asked only about what is no text.
    if not _BINARY_LINE.match(text) or _UTF_16.match(start):
        return None
    with suppress(puremagic.PureError):
        if matches := [match for match in puremagic.magic_string(start) if match.offset >= 0]:
            return f'of the kind "{matches[0].name}"', _EXPORT
    return "in an unknown binary format", _EXPORT


def zip_format(path: Path, members: list[ZipInfo]) -> Format | None:
    """None for a workbook, and for a zip that someone made of their files."""
    names = [str(member_path(member)).lower() for member in members]
    if any(name.endswith((".csv", ".gpx", ".plt")) for name in names):
        return None
    if "mimetype" in names and (member := members[names.index("mimetype")]).compress_type in BOUNDED_METHODS:
        with suppress(*ZIP_DAMAGE), ZipFile(path) as archive, archive.open(member) as file:
            if b"spreadsheet" not in file.read(100):
                return "an OpenDocument text or presentation, or an e-book", _EXPORT
    return next((found for part, found in _ZIPPED.items() if any(map(re.compile(part).fullmatch, names))), None)


def office_format(path: Path) -> Format | None:
    """The files of Office before 2007 share one container, and differ in the names of their streams."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for stream, found in _OFFICE_STREAMS.items():
            if content.find(stream.encode("utf-16-le").ljust(64, b"\0")) >= 0:
                return found
    return None
