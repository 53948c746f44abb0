"""The limit on a table's size once it is read, which a compressed file's own size does not show."""

from dataclasses import replace

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import File, Source, as_source

MAX_TABLE_BYTES = 30 * 10**9
_ENOUGH_TO_FORESEE = 0.01  # of the limit
_DOUBT = 1.25  # the first rows may be longer than the rest


class TableSize:
    """Refuses a table as soon as the share of it that has been read shows it to be too large."""

    def __init__(self, file: File, of_whole: float = 1) -> None:
        """A part of a folder foresees the size of the whole."""
        self._given, self._of_whole = as_source(file), of_whole
        self._bytes, self._share = 0, 0.0

    @property
    def source(self) -> Source:
        """The file to read, by whose progress the size is foreseen."""
        return replace(self._given, progress=self._note)

    def add(self, size: int) -> None:
        """A reader reports a batch's progress only once it is asked for the next."""
        is_telling = self._share and self._bytes >= _ENOUGH_TO_FORESEE * MAX_TABLE_BYTES * self._of_whole
        foreseen = self._bytes / self._share / self._of_whole if is_telling else 0
        self._bytes += size
        if max(self._bytes, foreseen / _DOUBT) > MAX_TABLE_BYTES:
            raise InputError(
                f"The table is larger than the limit of {MAX_TABLE_BYTES / 1e9:.0f} GB, counting 8 bytes a value and "
                "all its text. Leave some columns out of the schema, or upload a sample of the people.",
                "file",
            )

    def _note(self, share: float) -> None:
        self._share = share
        self._given.progress(share)
