"""Whose track a file in a zip is, by its own path alone.

The highest folder that could be a name is taken. If that is wrong it usually joins people, which costs accuracy,
where a lower one would split a person, which costs privacy.
"""

import re
from collections.abc import Sequence

from mechanisms.data.identifiers import words

_WRAPPER_WORDS = re.compile(
    r"data|datasets?|exports?|archives?|backup|downloads?|uploads?|files|all|raw|my|gps|gpx|plt|geolife|logs"
    r"|tracks?|traces?|trajectory|trajectories|trips|routes|activities|workouts|people|users|participants"
)
_DATE = re.compile(r"(199|20[0-3])\d([-_. ]?[01]\d([-_. ]?[0-3]\d)?)?")


def person_folder(folders: Sequence[str]) -> str:
    """Blank if no folder could be a name."""
    return next(iter(_from_person(folders)), "")


def is_in_doubt(folders: Sequence[str]) -> bool:
    """Whether the person's folder looks like a date, or another below it could as well be the person's."""
    person, *below = _from_person(folders) or [""]
    named = [folder for folder in below if not _is_wrapper(folder)]
    return bool(_DATE.fullmatch(person) or (named and not _DATE.fullmatch(named[0])))


def _from_person(folders: Sequence[str]) -> Sequence[str]:
    if len(folders) > 2 and (folders[-3].casefold(), folders[-1].casefold()) == ("data", "trajectory"):
        return folders[-2:]  # GeoLife's own layout, whatever holds it
    return next((folders[at:] for at, folder in enumerate(folders) if not _is_wrapper(folder)), [])


def _is_wrapper(folder: str) -> bool:
    """Such as "export" or "Geolife Trajectories 1.3". With a number, as in "track 7", it may name a person."""
    parts = words(re.sub(rf"\b{_DATE.pattern}\b|\d+\.\d+$", " ", folder.replace("_", " "))).split()
    return bool(parts) and all(_WRAPPER_WORDS.fullmatch(part) for part in parts)
