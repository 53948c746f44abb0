"""What every kind of source file becomes: named columns of text, read in batches."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.errors import InputError
from mechanisms.ingest.cells.many_texts import Shapes, changed, letters_of
from mechanisms.ingest.cells.source import Source
from mechanisms.wording import counted, listed

MAX_FILE_BYTES = 10 * 10**9
MAX_EXPANSION = 100  # higher admits more repetitive files, and lets a small upload fill more of the disk
FREE_UNPACKED_BYTES = 100 * 10**6  # a small file may be packed at any ratio
MAX_FILE_COLUMNS = 5_000
MAX_VALUE_LENGTH = 1_000  # longer values are cut, so that one cell cannot fill a batch
CELLS_A_BATCH = 1_000_000  # more spreads each batch's overhead, and takes more memory
NO_ROWS = "The file has no rows below its header. Export it again with its data."
TOTALS = frozenset(
    case(word) + end
    for word in ("total", "totals", "grand total", "subtotal")
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
)

_LINES_SHOWN = 5
_PADDING = "".join(letter for letter in map(chr, range(0x3001)) if letter.isspace()) + "\0\u200b\ufeff"
_PADDED = r"^(\D*)0+(\d+)$|^0+(\d)"
_THOUSANDS_MARK = "[,.'’ \u202f]"
_GROUPED = rf"^[1-9]\d{{0,2}}({_THOUSANDS_MARK}\d{{3}})+$"


@dataclass(frozen=True)
class TextBatch:
    lines: pa.Array
    """Where each row starts in the file."""
    columns: list[pa.Array]

    def where(self, keep: np.ndarray) -> "TextBatch":
        return self if keep.all() else TextBatch(self.lines.filter(keep), [each.filter(keep) for each in self.columns])


@dataclass
class Skipped:
    """Rows that were left out for one reason."""

    count: int = 0
    first_lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.first_lines) < _LINES_SHOWN:
            self.first_lines.append(line)

    def add_all(self, lines: np.ndarray) -> None:
        self.count += len(lines)
        self.first_lines = sorted(self.first_lines + lines[:_LINES_SHOWN].tolist())[:_LINES_SHOWN]

    def note(self, sentence: str, place: str) -> list[str]:
        """The sentence with the number of rows at its first `{}`, if there are any."""
        where = f"first at {place} {', '.join(map(str, self.first_lines))}"
        return [f"{sentence.replace('{}', counted(self.count, 'row'), 1)}, {where}."] if self.count else []


class TextTable:
    place = "line"
    """The word for a position in this kind of file."""

    def __init__(self, header: Sequence[str]) -> None:
        if len(header) > MAX_FILE_COLUMNS:
            raise InputError(
                f"The file has {len(header):,} columns, and the limit is {MAX_FILE_COLUMNS:,}. Remove some.", "file"
            )
        self.names = column_names(header)
        self._positions = {name_key(name): position for position, name in enumerate(self.names)}
        self.unnamed = {name for name, cell in zip(self.names, header, strict=True) if not cell.strip()}

    def position(self, name: str) -> int:
        return self._positions[name_key(name)]

    def has(self, name: str) -> bool:
        return name_key(name) in self._positions

    def require(self, names: Sequence[str]) -> None:
        if absent := [name for name in names if not self.has(name)]:
            raise InputError(
                f"The file has no column {listed(absent)}. Its columns are {listed(self.names, 30)}. "
                "Correct the name in the schema or in the file's header.",
                "schema",
            )

    def batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        """The named columns, tidied."""
        raise NotImplementedError

    def stored_batches(self, names: Sequence[str]) -> Iterator[TextBatch]:
        """As `batches`, but a column may be a dictionary or keep its own type, which `ColumnReader` reads faster."""
        return self.batches(names)

    def every_row(self, names: Sequence[str]) -> Iterator[TextBatch]:
        """As `batches`, but with no row left out."""
        return self.batches(names)

    def is_typed(self, name: str) -> bool:
        """Whether the file stores numbers or times in this column, whose text is then in the standard spelling."""
        return False

    def where(self, line: int) -> str:
        """In words, for a line that the last reading has come to."""
        return f"{self.place} {line}"

    def notes(self) -> list[str]:
        """What the last reading left out."""
        return []

    def check_losses(self, people: int) -> None:
        """Refuse the file if the last reading lost the rows of many people, beside the `people` that it kept."""


def size_limit(source: Source) -> float:
    return math.inf if source.is_local else MAX_FILE_BYTES


def unpacked_limit(packed: Source) -> int:
    """The most bytes that a gzip or zip file may unpack to."""
    return int(min(size_limit(packed), FREE_UNPACKED_BYTES + MAX_EXPANSION * (packed.packed_bytes or packed.size)))


def name_key(name: str) -> str:
    """Names match whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def column_names(header: Sequence[str]) -> list[str]:
    """A distinct name for each column. Every use of a repeated name is numbered, so none is taken for another."""
    names = [" ".join(cell.replace("\ufeff", "").split())[:190].strip() for cell in header]
    names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    uses = Counter(name_key(name) for name in names)
    numbers: Counter[str] = Counter()
    for position, name in enumerate(names):
        key = name_key(name)
        while uses[key] > 1 and name_key(names[position]) in uses:
            numbers[key] += 1
            names[position] = f"{name} ({numbers[key]})"
    return names


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices).fill_null("")
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if pa.types.is_fixed_size_binary(column.type):  # such as a UUID
        column = pa.array([value and value.hex() for value in column.to_pylist()], pa.string())
    return tidied(column if column.type == pa.string() else column.cast(pa.large_string()))


def tidied(texts: pa.Array) -> pa.Array:
    """Trimmed, and cut just past the longest value that is read, so that huge text costs no more memory."""
    trimmed = texts.fill_null("") if texts.null_count else texts
    if _may_be_padded(trimmed):
        trimmed = pc.utf8_trim(trimmed, _PADDING)
    if pc.any(pc.greater(pc.binary_length(trimmed), MAX_VALUE_LENGTH)).as_py():
        trimmed = pc.utf8_slice_codeunits(trimmed, 0, MAX_VALUE_LENGTH + 1)
    return trimmed.cast(pa.string())


def _may_be_padded(texts: pa.Array) -> bool:
    letters, offsets = letters_of(texts)
    signed = letters.view(np.int8)  # so that all but ASCII lies below the space too
    if signed.min(initial=127) > ord(" "):
        return False
    return any(signed.take(ends, mode="clip").min() <= ord(" ") for ends in (offsets[:-1], offsets[1:] - 1))


def plain_ids(ids: pa.Array) -> pa.Array:
    """The one spelling under which an id is stored, since a person who is taken for two loses twice the privacy.

    007 is 7, P007 is p7, and 1,234 is 1234. A second pass changes nothing.
    """
    if isinstance(ids, pa.ChunkedArray):
        return pa.chunked_array(map(plain_ids, ids.chunks), ids.type)
    is_ascii = letters_of(ids)[0].max(initial=0) < 128
    plain = pc.ascii_lower(ids) if is_ascii else pc.utf8_lower(ids)
    shapes = Shapes(plain)
    if (is_padded := shapes.match(_PADDED)).any():
        plain = changed(plain, is_padded, _unpadded)
        shapes = Shapes(plain)
    return changed(plain, shapes.match(_GROUPED), lambda some: pc.replace_substring_regex(some, _THOUSANDS_MARK, ""))


def _unpadded(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, _PADDED, r"\1\2\3", max_replacements=1)
