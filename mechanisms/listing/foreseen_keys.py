"""About what a search for categories will find, from a draft's exact profile. This is for the provider alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from mechanisms.ingest.profile import ColumnProfile
from mechanisms.privacy.keys import Searches, words_and_codes
from mechanisms.privacy.noise import KeySearch
from mechanisms.schema.prefixes import group_indices, held_by

CATEGORY_MARGIN = 1.3  # at the threshold itself a category is a coin toss, and at this it is named 49 times in 50


@dataclass(frozen=True)
class Foreseen:
    """The people of each category that is all but sure to be found."""

    named: dict[str, int]
    groups: dict[str, int]
    commonest: int
    people_needed: int


def foresee_keys(column: ColumnProfile, searches: Searches) -> Foreseen:
    # The profile counts a person under each of their categories, and the search under only one.
    scale = min(1.0, column.people / max(1, column.pairs or sum(people for _, people in column.top)))
    words, codes = words_and_codes({name: round(people * scale) for name, people in column.top})
    is_split = searches.are_many(searches.rare(codes, round(column.pairs_of_codes * scale)))
    whole = searches.common_codes if is_split else searches.codes
    named = _sure(words, searches.words) | _sure(codes, whole)
    groups: dict[str, int] = {}
    for level in column.prefixes if is_split else ():
        is_open = group_indices(pa.array([name for name, _ in level], pa.string()), list(groups)) < 0
        taken = named | groups
        left = {
            name: round(people * scale) - sum(taken[each] for each in held_by(name, taken))
            for (name, people), opened in zip(level, is_open, strict=True)
            if opened and people * scale >= searches.group.threshold
        }
        groups |= _sure(left, searches.group)
    needed = math.ceil((whole if codes else searches.words).threshold * CATEGORY_MARGIN)
    return Foreseen(named, groups, max((words | codes).values(), default=0), needed)


def fills_a_group(people: int, searches: Searches) -> bool:
    return people >= searches.group.threshold * CATEGORY_MARGIN


def _sure(people: Mapping[str, int], search: KeySearch) -> dict[str, int]:
    return {name: count for name, count in people.items() if count >= search.threshold * CATEGORY_MARGIN}
