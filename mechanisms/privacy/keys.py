"""The search for a column's categories, and for groups of its rare codes.

Each person has one pick among their own values, which is a code or a word by a fixed rule. Words get one search with
all of the budget and δ. Codes get the same budget and δ again, which is parallel composition: one person's presence
changes what is counted on their own side alone, given the answers before. On the side of codes, a noisy count says
whether many are rare. If so, the budget is split between a search for whole codes and one for each level of prefix.
In every search, a person counts toward at most one key.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.noise import KeySearch, Noise, NoiseSource
from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.schema.prefixes import LEVELS, category_indices, groups_at, is_code
from mechanisms.storage.partition import Partition

_RARITY_SHARE = 0.05  # more tells better whether codes are rare, and raises the threshold where none is
_WHOLE_SHARE = 0.5  # of the rest: more names rarer codes, and needs larger groups; flat from 0.35 to 0.65
_WORTH_GROUPING = 1  # thresholds' worth of people with rare codes: lower groups more, and more often splits in vain


@dataclass(frozen=True)
class Keys:
    """What each person counts toward: their pick, or at a `level`, the group of a code that has no category yet."""

    column: str
    level: int | None = None
    named: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """Those of `named` that are groups."""

    def one_each(self, partition: Partition) -> pa.DictionaryArray:
        if self.level is None:
            return partition.one_category_each(self.column)
        column = partition.column(self.column)
        keys = groups_at(column.dictionary, self.level)
        is_open = np.asarray(keys.is_valid()) & (category_indices(column.dictionary, self.named, self.groups) < 0)
        among = np.append(is_open, False)[np.asarray(column.indices.fill_null(-1))]
        rows = partition.one_row_each(self.column, among & _picked_a_code(partition, self.column)[partition.person])
        return keys.take(column.indices.take(rows)).dictionary_encode()


@dataclass(frozen=True)
class PeopleWithCodes(Query, name="listing.people_with_codes"):
    """The people whose pick is a code. The pick rests on their own rows, so one person moves this by at most one."""

    column: str
    label = "people with codes"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return ()

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.array(np.count_nonzero(_picked_a_code(partition, self.column)))


@dataclass(frozen=True)
class Found:
    people: dict[str, int]
    """The noisy count of each category, groups included."""
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Searches:
    """Codes get `rarity`, and then either `codes`, or `common_codes` and `group` once for each level."""

    column: str
    words: KeySearch
    rarity: Noise
    codes: KeySearch
    common_codes: KeySearch
    group: KeySearch

    @classmethod
    def bought(cls, column: str, budget: Budget, delta: float) -> "Searches":
        def search(side: str, paid: Budget, risk: float) -> KeySearch:
            plain = KeySearch.bought(paid, risk)
            return replace(plain, noise=replace(plain.noise, side=(column, side)))

        rarity, rest = budget.split(_RARITY_SHARE, 1 - _RARITY_SHARE)
        whole, *levels = rest.split(_WHOLE_SHARE, *[(1 - _WHOLE_SHARE) / LEVELS] * LEVELS)
        each_delta = math.nextafter(delta / (LEVELS + 1), 0)
        return cls(
            column,
            words=search("words", budget, delta),
            rarity=replace(Noise.bought(rarity, ONE_PERSON), side=(column, "codes")),
            codes=search("codes", rest, delta),
            common_codes=search("codes", whole, each_delta),
            group=search("codes", min(levels, key=lambda level: level.units), each_delta),
        )

    def run(self, count: Callable[[Keys], Mapping[str, int]], with_codes: int, source: NoiseSource) -> Found:
        """`count` and `with_codes` are exact, and only `source` may let anything of them out."""
        words, codes = words_and_codes(count(Keys(self.column)))
        named = _named(words, self.words, source)
        if not self.are_many(int(source.add(np.array([self.rare(codes, with_codes)]), self.rarity)[0])):
            return Found(named | _named(codes, self.codes, source))
        found = Found(named | _named(codes, self.common_codes, source))
        for level in range(LEVELS):
            passed = _named(count(Keys(self.column, level, tuple(found.people), found.groups)), self.group, source)
            # A real value that is spelt like a group keeps its name, and its meaning.
            new = {name: people for name, people in passed.items() if name not in found.people}
            found = Found(found.people | new, (*found.groups, *new))
        return found

    def rare(self, codes: Mapping[str, int], with_codes: int) -> int:
        """About how many people have a code that is too rare to be named.

        A code's part rises with its people up to the peak, and falls back to nothing at twice that. Each step is one,
        so one person moves the sum by at most one. Only codes above the peak need to be in `codes`.
        """
        peak = max(self.codes.threshold // 2, KeySearch.FLOOR)
        return with_codes - sum(people - max(0, 2 * peak - people) for people in codes.values() if people > peak)

    def are_many(self, rare: float) -> bool:
        return rare >= _WORTH_GROUPING * self.codes.threshold


def words_and_codes(counts: Mapping[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    coded = is_code(pa.array(counts.keys(), pa.string()))
    return dict(compress(counts.items(), ~coded)), dict(compress(counts.items(), coded))


def _named(counts: Mapping[str, int], search: KeySearch, source: NoiseSource) -> dict[str, int]:
    return source.name_keys({key: people for key, people in counts.items() if people >= search.FLOOR}, search)


def _picked_a_code(partition: Partition, column: str) -> np.ndarray:
    """For each person."""
    texts, picked = partition.column(column), np.zeros(len(partition.rows_of_person), bool)
    if (coded := is_code(texts.dictionary)).any():
        rows = partition.one_row_each(column)
        picked[partition.person[rows]] = coded[np.asarray(texts.indices.take(rows))]
    return picked
