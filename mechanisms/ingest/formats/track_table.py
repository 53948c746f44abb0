"""A GPX file, or a zip of GPX and GeoLife tracks, as a table of points."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.cells.text_table import TextBatch, TextTable, name_key, tidied, unpacked_limit
from mechanisms.ingest.formats.archives import BOUNDED_METHODS, ZIP_DAMAGE, is_visible_file, member_path
from mechanisms.ingest.formats.text_lines import first_bytes
from mechanisms.ingest.formats.track_formats import BrokenTrackError, Point, read_gpx, read_plt
from mechanisms.ingest.formats.track_paths import DEPTHS, RULES, describe_rule, owners, why_folder_splits
from mechanisms.wording import counted, quoted

MAX_TRACK_BYTES = 100 * 10**6  # a track is held whole in memory
MAX_TRACKS = 500_000
_POINTS_A_BATCH = 100_000  # more spreads each batch's overhead, and takes more memory
_READERS = {".gpx": read_gpx, ".plt": read_plt}
_POINT = ("time", "latitude", "longitude")
_NO_OFFSET = r"([T ]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)$"  # GPX says that such a time is UTC
_LONE_TRACK = PurePosixPath("track.gpx")


class TrackTable(TextTable):
    place = "point"

    def __init__(self, source: Source, zipped: list[ZipInfo] | None, person: str | None) -> None:
        super().__init__([*RULES, *_POINT])
        self._source, self._rule = source.path, name_key(person or "")
        self._progress = source.progress
        self._members = [] if zipped is None else _list_tracks(source, zipped)
        self.paths = [member_path(member) for member in self._members] or [_LONE_TRACK]
        self._broken: list[str] = []
        depth = max(len(path.parent.parts) for path in self.paths)
        self.unnamed = set(RULES)
        if zipped:
            self.names = [name for name in self.names if name not in DEPTHS[depth:]]
        if self._rule == "folder" and (cause := why_folder_splits(self.paths)):
            choices = " ".join(describe_rule(rule, self.paths) for rule in (*DEPTHS[:depth], "file"))
            raise InputError(
                f'The rule "folder" may take one person for several: {cause}. Set privacy.person to another. {choices}',
                "schema",
            )

    def is_typed(self, name: str) -> bool:
        return name_key(name) in _POINT

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        points: list[Point] = []
        tracks: list[tuple[dict[str, str], int]] = []
        start = 1
        for read, (owner, track) in enumerate(self._tracks(), 1):
            points += track
            tracks.append((owner, len(track)))
            self._progress((read + len(self._broken)) / len(self.paths))
            if len(points) >= _POINTS_A_BATCH:
                yield _batch(names, points, tracks, start)
                points, tracks, start = [], [], start + len(points)
        if points:
            yield _batch(names, points, tracks, start)

    def notes(self) -> list[str]:
        notes = [f"Read {counted(len(self.paths) - len(self._broken), 'track')}."]
        if self._broken:
            notes.append(f"Dropped {counted(len(self._broken), 'broken track')}. {' '.join(self._broken[:5])}")
        if self._members and self._rule in RULES:
            notes.append(f"{describe_rule(self._rule, self.paths)} Check that no person is taken for several.")
        return notes

    def check_losses(self, people: int) -> None:
        if not people:
            cause = self._broken[0] if self._broken else "There are only waypoints, routes or empty tracks."
            raise InputError(f"No track point can be read. {cause} Export the recorded tracks again.", "file")

    def _tracks(self) -> Iterator[tuple[dict[str, str], list[Point]]]:
        self._broken = []
        if not self._members:
            try:
                content = first_bytes(self._source, MAX_TRACK_BYTES + 1)
                _check_size(len(content))
                yield dict.fromkeys(RULES, _LONE_TRACK.stem), read_gpx(content)
            except BrokenTrackError as error:
                self._broken.append(f"The file {error}.")
            return
        with ZipFile(self._source) as archive:
            for member, path in zip(self._members, self.paths, strict=True):
                try:
                    yield owners(path), _READERS[path.suffix.lower()](_unpacked(archive, member))
                except BrokenTrackError as error:
                    self._broken.append(f"{quoted(str(path))} {error}.")


def is_track(member: ZipInfo) -> bool:
    return member_path(member).suffix.lower() in _READERS and is_visible_file(member)


def _list_tracks(source: Source, members: list[ZipInfo]) -> list[ZipInfo]:
    tracks = list(filter(is_track, members))
    # Unpacking stops at each member's stated size, so the stated sizes can be trusted.
    limit = unpacked_limit(source)
    unpacked = sum(member.file_size for member in tracks if member.file_size <= MAX_TRACK_BYTES)
    if len(tracks) > MAX_TRACKS or unpacked > limit:
        raise InputError(
            f"The zip unpacks to more than its limit of {limit / 1e6:,.0f} MB or {MAX_TRACKS:,} tracks. "
            "Upload it in parts.",
            "file",
        )
    return tracks


def _check_size(size: int) -> None:
    if size > MAX_TRACK_BYTES:
        raise BrokenTrackError(f"is larger than the {MAX_TRACK_BYTES / 1e6:.0f} MB allowed for one track")


def _unpacked(archive: ZipFile, member: ZipInfo) -> bytes:
    _check_size(member.file_size)
    if member.compress_type not in BOUNDED_METHODS:
        raise BrokenTrackError("is packed by another method than the usual one, Deflate")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except ZIP_DAMAGE:
        raise BrokenTrackError("is damaged or needs a password") from None


def _batch(
    names: Sequence[str], points: list[Point], tracks: list[tuple[dict[str, str], int]], start: int
) -> TextBatch:
    track_of_point = np.repeat(np.arange(len(tracks)), [size for _, size in tracks])

    def column(name: str) -> pa.Array:
        if name in _POINT:
            at = _POINT.index(name)
            texts = tidied(pa.array([point[at] for point in points], pa.string()))
            return pc.replace_substring_regex(texts, _NO_OFFSET, r"\1Z") if name == "time" else texts
        return tidied(pa.array([owner.get(name, "") for owner, _ in tracks], pa.string())).take(track_of_point)

    return TextBatch(pa.array(np.arange(start, start + len(points))), [column(name_key(name)) for name in names])
