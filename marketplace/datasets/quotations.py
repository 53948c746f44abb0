"""What an erasure takes out of uploads' notes and errors, which quote their files."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from marketplace.datasets.models import Dataset, Upload
from mechanisms.wording import printable

_ERASED = "[erased]"
_QUOTED = re.compile(r'(?<!\w)"(.*?)"(?![^\s,.:;?)])')
_A_RECORD = re.compile(r'(?<=such as )".*?" at \w+ \d+|(?<=One is )".*?" at \w+ \d+')


def forget_all(dataset: Dataset) -> None:
    """Once someone is found, any quoted value may be theirs."""
    dataset.uploads.update(notes=[], error="")


def forget_unstored(dataset: Dataset, ids: Iterable[str]) -> None:
    """People who have no stored row may still have been in a file.

    So their ids go, and the examples from refused files and of dropped location records, which could be theirs.
    """
    theirs = {printable(each).casefold() for each in ids}
    has_records = bool(dataset.latest and dataset.latest.reading_schema.mobility)

    def without_id(quotation: re.Match[str]) -> str:
        path = PurePosixPath(text := quotation[1].casefold())  # a track's folder or file name is its person's id
        return quotation[0] if theirs.isdisjoint((text, path.stem, *path.parts)) else _ERASED

    def cleaned(text: str, is_unstored: bool = has_records) -> str:
        return _QUOTED.sub(without_id, _A_RECORD.sub(_ERASED, text) if is_unstored else text)

    for pk, notes, error in dataset.uploads.values_list("pk", "notes", "error"):
        if (kept := (list(map(cleaned, notes)), cleaned(error, is_unstored=True))) != (notes, error):
            Upload.objects.filter(pk=pk).update(notes=kept[0], error=kept[1])
