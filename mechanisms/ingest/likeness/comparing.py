"""Whether two data sets are about some of the same people, however their files were saved.

Each kind of evidence is set against what two samples of different people would have in common.
"""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np

from mechanisms.ingest.likeness.chance import SURPRISE, are_the_same_rows, excess, rate, surprise_of_containing
from mechanisms.ingest.likeness.marks import MISSING, Marks, among, count_among, row_marks
from mechanisms.ingest.likeness.people_sample import Sample
from mechanisms.storage.partition import mix

_LEAST_SHARE = 0.05  # of the smaller one's people; distinctive ids may meet by chance for 2%
_LEAST_IDS = 3  # fewer lets a stray shared id match two data sets, and more misses small overlaps
_LEAST_ROWS = 25  # with fewer, how often rows agree by chance is too unsure
_SAME_TRAIT = 0.8  # not 1, since a few people move house or correct a record
_SURPRISE_OF_A_COPY = 2 * SURPRISE  # more, since quotas make a sample's counts more even than chance would
_TRIED = 20_000  # people: more find a smaller overlap, and slow each comparison
_VALUES_TRIED = 2_000  # likewise, of a column's values

_Pairs = list[tuple[str, str]]


class Evidence(StrEnum):
    IDS = "the same ids"
    TRAITS = "the same ids with the same traits"
    ROWS = "the same rows"


def likeness(one: Sample, other: Sample) -> Evidence | None:
    small, large = sorted((one, other), key=lambda sample: len(sample) / sample.share)
    people = small.one_row_each
    people = people[np.linspace(0, len(people) - 1, min(len(people), _TRIED)).astype(int)]
    pairs = _paired_columns(small, large)
    if small.person and large.person:
        common = people[among(small.owners[people], large.owners)]
        fewer = min(len(people), len(large.one_row_each) * len(people) / len(small.one_row_each))
        if len(common) >= max(_LEAST_IDS, _LEAST_SHARE * large.share * fewer):
            if small.has_distinctive_ids and large.has_distinctive_ids:
                return Evidence.IDS
            if any(_is_same_trait(small, large, common, pair) for pair in _plain(pairs, small, large)):
                return Evidence.TRAITS
    if any(_share_rows(small, large, people, some) for some in _choices(pairs, small, large)):
        return Evidence.ROWS
    return Evidence.ROWS if _is_a_copy(small, large, pairs) else None


def _paired_columns(small: Sample, large: Sample) -> _Pairs:
    """Each column with the other's that has its name, or else the most of its values. The most varied come first."""
    scores = []
    for ours, (values, shares) in small.frequencies.items():
        values, shares = values[:_VALUES_TRIED], shares[:_VALUES_TRIED]
        for theirs, (their_values, their_shares) in large.frequencies.items():
            at = np.searchsorted(their_values, values).clip(max=len(their_values) - 1)
            overlap = np.minimum(shares, their_shares[at])[their_values[at] == values].sum() / shares.sum()
            if overlap:
                scores.append((ours.casefold() == theirs.casefold(), overlap, ours, theirs))
    paired: dict[str, str] = {}
    for _, _, ours, theirs in sorted(scores, key=lambda score: score[:2], reverse=True):
        if ours not in paired and theirs not in paired.values():
            paired[ours] = theirs
    return sorted(paired.items(), key=lambda pair: -len(small.frequencies[pair[0]][0]))


def _plain(pairs: _Pairs, small: Sample, large: Sample) -> _Pairs:
    """Without ids and counters."""
    ours, theirs = ({sample.person, *sample.counters} for sample in (small, large))
    return [pair for pair in pairs if pair[0] not in ours and pair[1] not in theirs]


def _choices(pairs: _Pairs, small: Sample, large: Sample) -> Iterator[_Pairs]:
    """Sets of columns to compare rows by, since ids may be renumbered, and a column changed or wrongly paired."""
    plain = _plain(pairs, small, large)
    yield from (pairs, plain, plain[:3], plain[: len(plain) // 2])
    yield from (plain[:at] + plain[at + 1 :] for at in range(min(len(plain), 12)))


def _is_same_trait(small: Sample, large: Sample, common: np.ndarray, pair: tuple[str, str]) -> bool:
    """By chance, an id has a value as often as its neighbour has it, which allows for files that are sorted alike."""
    rows = common[small.columns[pair[0]][common] != MISSING]
    ids, values = mix(small.owners[rows]), small.columns[pair[0]][rows]
    theirs = mix(large.owners) + large.columns[pair[1]]
    hits, by_chance = (count_among(ids + each, theirs) for each in (values, np.roll(values, 1)))
    return excess(hits, len(rows), rate(by_chance, len(rows))) >= _SAME_TRAIT


def _share_rows(small: Sample, large: Sample, people: np.ndarray, pairs: _Pairs) -> bool:
    plain = _plain(pairs, small, large)
    if len(pairs) < 2 or not plain:
        return False
    theirs = row_marks(large.columns[name] for _, name in pairs)
    ours = row_marks(small.columns[name][people] for name, _ in pairs)
    found = ours[among(ours, theirs[among(theirs, ours)])]
    least = _LEAST_SHARE * large.share
    if len(np.unique(found)) < _LEAST_ROWS or len(found) < least * len(people):
        return False
    # Chance is the likelier of two: that a row agrees with its neighbour's ids put in, or has a twin in its own file.
    moved = set(pairs) - set(plain) or {pairs[0]}
    shuffled = row_marks(np.roll(small.columns[pair[0]][people], int(pair in moved)) for pair in pairs)
    chance = max(rate(count_among(shuffled, theirs), len(people)), _share_with_twins(large, theirs))
    return are_the_same_rows(len(found), len(people), chance, least)


def _share_with_twins(sample: Sample, rows: Marks) -> float:
    """Of the people, those with a row that someone else has too."""
    once_each = rows[np.unique(rows + mix(sample.owners), return_index=True)[1]]
    values, people = np.unique(once_each, return_counts=True)
    return rate(int(among(rows[sample.one_row_each], values[people > 1]).sum()), len(sample.one_row_each))


def _is_a_copy(small: Sample, large: Sample, pairs: _Pairs) -> bool:
    """Where every row is a common one, only the counts of the rows can tell."""
    is_whole = small.share == large.share == 1 and len(pairs) == min(len(small.columns), len(large.columns))
    if not (is_whole and len(small) >= _LEAST_ROWS and len(pairs) > 1 and pairs == _plain(pairs, small, large)):
        return False
    ours, theirs = (row_marks(each.columns[pair[at]] for pair in pairs) for at, each in enumerate((small, large)))
    return surprise_of_containing(theirs, ours) >= _SURPRISE_OF_A_COPY
