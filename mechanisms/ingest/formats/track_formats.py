"""The points of one GPX or GeoLife track, as text."""

import csv
from xml.parsers import expat

Point = tuple[str, str, str]
"""A time, a latitude and a longitude."""

_DEEPEST_ELEMENT = 50  # far deeper than any real track; it bounds the memory that a crafted one takes
_PLT_HEADER_LINES = 6
_PLT_FIELDS = 7


class BrokenTrackError(Exception):
    """Its text completes the sentence "The track ..."."""


def read_gpx(content: bytes) -> list[Point]:
    """Track points only: waypoints and routes are plans, and do not say where someone was."""
    points: list[Point] = []
    path: list[str] = []
    time: list[str] = []
    place = ("", "")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal place
        path.append(tag.rpartition(":")[2])
        if path[0] != "gpx" or len(path) > _DEEPEST_ELEMENT:
            raise BrokenTrackError("is XML, but not GPX")
        if path[-1] == "trkpt":
            place = attributes.get("lat", ""), attributes.get("lon", "")
            time.clear()

    def text(piece: str) -> None:
        if path[-2:] == ["trkpt", "time"]:
            time.append(piece)

    def end(tag: str) -> None:
        if path.pop() == "trkpt":
            points.append(("".join(time), *place))

    def refuse_doctype(*_: object) -> None:
        raise BrokenTrackError("has a DOCTYPE, which GPX never needs and which can define entities")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler, parser.EndElementHandler = start, text, end
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError):  # the last two are for an unknown encoding
        raise BrokenTrackError(f"is cut short or is not valid XML, at line {parser.ErrorLineNumber:,}") from None
    return points


def read_plt(content: bytes) -> list[Point]:
    """A line is latitude, longitude, 0, altitude, days, date, time. Its time is GMT."""
    lines = content.decode("latin-1").splitlines()[_PLT_HEADER_LINES:]
    try:
        rows = [row for row in csv.reader(lines, quoting=csv.QUOTE_NONE, skipinitialspace=True) if row]
    except csv.Error:
        raise BrokenTrackError("is not GeoLife text") from None
    return [
        (f"{row[5]}T{row[6].strip()}Z", row[0], row[1]) if len(row) == _PLT_FIELDS else ("", "", "") for row in rows
    ]
