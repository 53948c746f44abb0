"""How much one column, taken alone, looks like a person's id."""

from enum import Enum, auto

from mechanisms.ingest.names.hints import Noun
from mechanisms.ingest.people.groupings import Grouping
from mechanisms.ingest.people.id_shapes import Look, Shape

# Lower numbers find smaller studies, and ask about more codes. Set on some 550 data sets from R's packages.
MANY = 30  # with fewer values, a column is a code unless its name says otherwise
_PLENTY = 100  # values: fewer takes counts and categories for ids, and more misses the ids of small files
_MORE_THAN_DAYS = 400  # values: above the days of a year, which are serial and uneven too
_SAME_GIVEN_NAME = 0.2  # of the way from chance to always
NAMES = (Noun.CONTACT, Noun.OWN_NAME, Noun.ANY_NAME)


class Standing(Enum):
    LIKELY = auto()
    POSSIBLE = auto()
    UNLIKELY = auto()


def could_be_an_id(column: Look) -> bool:
    noun = column.noun
    if column.is_sex_or_birth or noun > Noun.EVENT or not column.values:
        return False
    if column.shape is Shape.QUANTITY:
        # A spreadsheet may have written it as 1,234 or 1.2E+3.
        is_named = column.meaning.is_key or (noun is Noun.PERSON and column.values >= _PLENTY)
        return noun <= Noun.WORKER and is_named and column.values > 2
    if noun <= Noun.WORKER:
        return column.meaning.says_id or column.values > 2
    if noun in NAMES:
        return column.values > 2 and not (column.shape is Shape.NUMBER and column.is_measured)
    return column.values >= min(MANY, column.rows) and (column.meaning.says_id or not column.is_measured)


def standing(found: Grouping) -> Standing:
    noun = found.column.noun
    if noun in NAMES:
        return _of_a_name(found)
    if noun is Noun.SURNAME:  # with no id, a surname at least keeps each person's rows together
        shared = [agreement for other, agreement in found.pairs.steadiness.items() if other.noun is Noun.GIVEN_NAME]
        return _possible_if(repeats_in_earnest(found) and max(shared, default=0) > _SAME_GIVEN_NAME)
    if noun is Noun.EVENT:
        is_ones = found.values >= MANY and repeats_in_earnest(found) and not found.mixes_people
        return _possible_if(is_ones and (found.column.meaning.is_key or found.has_runs))
    if noun is Noun.UNKNOWN:
        return _by_values(found)
    return _of_few(found) if is_few(found) else _of_many(found)


def is_few(found: Grouping) -> bool:
    return found.values < MANY and bool(found.repeated)


def repeats_in_earnest(found: Grouping) -> bool:
    """More than namesakes and slips do."""
    return found.rows >= 1.3 * found.values or found.most_rows >= 10


def _of_many(found: Grouping) -> Standing:
    column, named = found.column, found.column.meaning
    if column.noun is Noun.ANYONE and not (named.says_id or found.repeated):
        return Standing.UNLIKELY
    may_count = not named.says_id and column.is_measured and not (named.says_number and found.values >= _PLENTY)
    if may_count and not (found.has_runs or found.wave or found.fixes_sex_or_birth):
        return _possible_if(named.says_number or found.values >= _PLENTY)  # "passenger" may say how many there were
    if not found.mixes_people:
        return Standing.LIKELY
    if column.noun is Noun.PERSON and (named.says_id or not repeats_in_earnest(found)):
        return Standing.LIKELY  # taking two people for one loses no privacy
    return _possible_if(column.noun is not Noun.WORKER)


def _of_few(found: Grouping) -> Standing:
    """A small study has few people, but so has "person number" within a household, or "account" at a bank."""
    column, named = found.column, found.column.meaning
    if found.mixes_people:
        return Standing.UNLIKELY
    if not named.says_id and (column.shape is Shape.WORDS or column.is_measured):
        return _possible_if(found.fixes_sex_or_birth or (column.shape is Shape.WORDS and _are_several(found)))
    is_person = column.noun is Noun.PERSON and not named.says_code
    is_panel = found.wave and (found.has_runs or _are_several(found))
    if found.fixes_sex_or_birth or is_panel:
        return Standing.LIKELY
    if is_person and (found.has_runs or (named.says_id and found.rows <= _PLENTY)):
        return Standing.LIKELY
    return _possible_if(named.says_id or (not named.says_code and found.values >= 5))


def _are_several(found: Grouping) -> bool:
    return found.values >= 10 and not found.column.meaning.says_code


def _of_a_name(found: Grouping) -> Standing:
    column = found.column
    if found.mixes_people:
        return Standing.UNLIKELY
    if is_few(found) and column.shape is not Shape.EMAIL:
        return _possible_if(_are_several(found) or column.noun is Noun.OWN_NAME)
    are_peoples = found.fixes_sex_or_birth and found.values >= _PLENTY
    if column.noun is Noun.ANY_NAME and repeats_in_earnest(found) and not are_peoples:
        return Standing.POSSIBLE  # things have names too
    return Standing.LIKELY


def _by_values(found: Grouping) -> Standing:
    column = found.column
    if found.values < MANY or not found.repeated or found.mixes_people:
        return Standing.UNLIKELY
    if found.most_rows > found.rows / 2 and not column.meaning.is_key:  # such as an amount that is mostly 0
        return Standing.UNLIKELY
    if column.shape is Shape.WORDS and not column.meaning.is_key:
        # A first name fixes sex, and a country has a row for each year, so it takes both.
        if found.fixes_sex_or_birth and found.wave:
            return Standing.LIKELY
        return _possible_if(bool(found.wave) or (found.fixes_sex_or_birth and len(found.traits) > 1))
    signs = sum(map(bool, (is_made_up(column) or column.leads, found.has_runs, found.traits)))
    if found.fixes_sex_or_birth and (found.wave or signs > 1 or len(found.traits) > 1):
        return Standing.LIKELY
    if found.wave and signs > 1:
        return Standing.LIKELY
    if found.wave or found.fixes_sex_or_birth or column.meaning.says_id:
        return Standing.POSSIBLE
    return _possible_if(repeats_in_earnest(found) and _labels_something(found))


def _labels_something(found: Grouping) -> bool:
    """Whether it is some kind of id, with nothing to tell if a person's."""
    column = found.column
    if found.has_runs and (column.leads or (column.is_serial and found.traits)):
        return True
    return found.values >= _PLENTY and (
        column.shape is Shape.TOKEN
        or len(found.traits) > 2
        or (found.has_runs and is_made_up(column))
        or (column.leads and (column.is_serial or column.shape is Shape.CODE))
        or (column.is_serial and column.is_uneven and found.values >= _MORE_THAN_DAYS)
    )


def is_made_up(column: Look) -> bool:
    """As ids are, and amounts are not."""
    return column.meaning.is_key or column.is_serial or column.shape is Shape.TOKEN


def _possible_if(condition: bool) -> Standing:
    return Standing.POSSIBLE if condition else Standing.UNLIKELY
