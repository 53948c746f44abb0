"""Searching a file for its people. It needs no schema, so the proposal and the refusal rest on one judgement."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from mechanisms.ingest.cells.text_table import TextTable
from mechanisms.ingest.formats.samples import Sample
from mechanisms.ingest.names.hints import Noun
from mechanisms.ingest.people.groupings import Cells, Grouping
from mechanisms.ingest.people.id_shapes import Look, Shape, look_at
from mechanisms.ingest.people.id_standing import MANY, Standing, could_be_an_id, standing
from mechanisms.ingest.people.person_choice import choose, is_an_id
from mechanisms.ingest.people.trails import time_of_trail
from mechanisms.ingest.proposal import Candidate
from mechanisms.ingest.workspace import scratch_space

_MOST_IDS = 16  # more miss fewer people in a wide file, and each costs a grouping of the rows
_MOST_TRAITS = 40  # more give more evidence, and each is compared with every id
_MOST_TRAITS_OF_A_LONG_FILE = 12  # each one is read from the whole file
_MOST_ASKED = 5  # more makes the question harder to answer


@dataclass(frozen=True)
class Verdict:
    columns: Mapping[str, Look]
    trail: str | None
    """The column of times, if the rows follow someone's way from place to place."""
    person: Grouping | None = None
    asked: Sequence[Grouping] = ()
    """Where the person is unclear."""
    ids: Mapping[str, Grouping] = field(default_factory=dict)
    """Every column that could have been an id."""
    is_of_whole_file: bool = True

    @property
    def repeating(self) -> list[Grouping]:
        """Those which say that rows are not different people."""
        return [found for found in ([self.person] if self.person else self.asked) if found.repeated]

    @property
    def asked_names(self) -> list[str]:
        return [found.column.name for found in self.asked]

    @property
    def other_ids(self) -> list[str]:
        """Columns that their values show to be ids, whatever their names."""
        return [name for name, found in self.ids.items() if is_an_id(found, self.person)]

    def covers(self, name: str, other: Grouping) -> bool:
        """Whether the rows of each value of `other` have one value in the column `name`."""
        return self.columns[name].values == 1 or other.pairs.always_agree_in(self.columns[name])

    def describe(self, name: str) -> Candidate:
        found = self.ids[name]
        traits = sorted(found.traits, key=lambda trait: not trait.is_sex_or_birth)
        return Candidate(
            column=name,
            people=found.values,
            rows=found.rows,
            most_rows=found.most_rows,
            fixed=[trait.name for trait in traits],
            varying=[other.name for other in found.pairs.varying if other.is_sex_or_birth],
            one_row_for_each=found.wave.name if found.wave else None,
            is_of_whole_file=self.is_of_whole_file,
        )


def search(table: TextTable, first: Sample, barred: Collection[str] = ()) -> Verdict:
    """The rest of the file is read only if it could change the verdict, as in a panel that is sorted by year.

    The `barred` columns are known to be no one's id.
    """
    columns = look_at(first.columns)
    ids = sorted((each for each in columns if could_be_an_id(each) and each.name not in barred), key=_promise)[
        :_MOST_IDS
    ]
    nothing = Verdict({column.name: column for column in columns}, time_of_trail(first.columns))
    if not ids or len(columns) == 1:
        return nothing
    compared = _with_traits(ids, columns, _MOST_TRAITS)
    rows = [first.columns[column.name].combine_chunks() for column in compared]
    verdict = _judge(nothing, ids, compared, [rows], first.is_whole)
    if first.is_whole or _is_settled(verdict):
        return verdict
    if not (ids := [found.column for found in verdict.ids.values() if _is_open(found)]):
        return nothing
    compared = _with_traits(ids, columns, _MOST_TRAITS_OF_A_LONG_FILE)
    batches = table.batches([column.name for column in compared])
    return _judge(nothing, ids, compared, (batch.columns for batch in batches), True)


def _promise(column: Look) -> tuple[bool, Noun, bool]:
    is_plain = (
        column.shape is not Shape.TOKEN and not column.is_serial and not column.meaning.is_key and not column.leads
    )
    return is_plain and column.noun >= Noun.UNKNOWN, column.noun, is_plain


def _with_traits(ids: list[Look], columns: list[Look], most: int) -> list[Look]:
    """Sex and birth say most. A column of one value stays, since it may be the year of the first rows."""
    others = [column for column in columns if column not in ids and column.values]
    return ids + sorted(others, key=lambda column: (not column.is_sex_or_birth, column.values > 1_000))[:most]


def _judge(
    start: Verdict, ids: list[Look], compared: list[Look], batches: Iterable[Sequence[pa.Array]], is_whole: bool
) -> Verdict:
    with scratch_space() as scratch:
        cells = Cells(compared, batches, scratch)
        groupings = [found for found in map(cells.grouped_by, ids) if found.values]
        own = [found for found in groupings if not any(_refers(found, other, cells) for other in groupings)]
    person, asked = choose(own)
    named = {found.column.name: found for found in groupings}
    return replace(start, person=person, asked=asked[:_MOST_ASKED], ids=named, is_of_whole_file=is_whole)


def _refers(found: Grouping, target: Grouping, cells: Cells) -> bool:
    """Whether it holds the id of another row: a matched case, or whoever recommended the shop."""
    column, key = found.column, target.column
    if target.repeated or not found.repeated or key.noun > Noun.WORKER or standing(found) is Standing.UNLIKELY:
        return False
    shared, in_one_row = cells.found_in(column, key)
    if shared < 0.9 * found.values or column.is_serial:  # 1, 2, 3 are among any row numbers
        return False
    points_at_itself = in_one_row > found.values / 2
    if column.noun is Noun.PERSON:
        return key.noun is Noun.PERSON and not points_at_itself
    return points_at_itself or key.noun is Noun.PERSON or (key.shape is Shape.NUMBER and not key.is_serial)


def _is_settled(verdict: Verdict) -> bool:
    person = verdict.person
    return bool(person and person.column.noun is Noun.PERSON and min(person.repeated, person.values) >= MANY)


def _is_open(found: Grouping) -> bool:
    """Whether further rows could show it to be the person."""
    if found.column.noun is Noun.EVENT or (found.column.noun is Noun.UNKNOWN and found.values < 0.8 * found.rows):
        return standing(found) is not Standing.UNLIKELY
    return True
