"""Which of a file's groupings is the person, or between which the provider must choose."""

from collections.abc import Sequence
from enum import Enum, auto

from mechanisms.data.column_names import Noun
from mechanisms.data.groupings import Grouping
from mechanisms.data.id_shapes import Look, Shape

MANY = 30
"""With fewer values, a column is a code unless its name says otherwise. Lists of states or wards end about here."""
_PLENTY = 100
_MORE_THAN_DAYS = 400
_MOST_IDS_A_PERSON = 5
_SAME_GIVEN_NAME = 0.2  # of the way from chance to always
_NAMES = (Noun.CONTACT, Noun.OWN_NAME, Noun.ANY_NAME)


class Standing(Enum):
    LIKELY = auto()
    POSSIBLE = auto()
    UNLIKELY = auto()


def could_be_an_id(column: Look) -> bool:
    noun = column.noun
    if column.is_sex_or_birth or noun > Noun.EVENT or not column.values:
        return False
    if column.shape is Shape.QUANTITY:
        return noun <= Noun.WORKER and column.meaning.says_id and column.values > 2
    if noun <= Noun.WORKER:
        return column.meaning.says_id or column.values > 2
    if noun in _NAMES:
        return column.values > 2 and not (column.shape is Shape.NUMBER and column.is_measured)
    return column.values >= min(MANY, column.rows) and (column.meaning.says_id or not column.is_measured)


def standing(found: Grouping) -> Standing:
    """By the column alone, whatever others the file has."""
    noun = found.column.noun
    if noun in _NAMES:
        return _of_a_name(found)
    if noun is Noun.SURNAME:  # with no id, a surname at least keeps each person's rows together
        shared = [agreement for other, agreement in found.pairs.steadiness.items() if other.noun is Noun.GIVEN_NAME]
        return _possible_if(_repeats_in_earnest(found) and max(shared, default=0) > _SAME_GIVEN_NAME)
    if noun is Noun.EVENT:
        is_ones = found.values >= MANY and _repeats_in_earnest(found) and not found.mixes_people
        return _possible_if(is_ones and (found.column.meaning.is_key or found.has_runs))
    if noun is Noun.UNKNOWN:
        return _by_values(found)
    if _is_few(found):
        return _of_few(found)
    if not found.column.meaning.says_id and noun is Noun.ANYONE and not found.repeated:
        return Standing.UNLIKELY
    if not found.column.meaning.is_key and found.column.is_measured and not (found.has_runs or found.wave):
        return _possible_if(found.values >= _PLENTY or found.fixes_sex_or_birth)  # "passenger" may count them
    if not found.mixes_people or (
        noun is Noun.PERSON and (found.column.meaning.says_id or not _repeats_in_earnest(found))
    ):
        return Standing.LIKELY
    return _possible_if(noun is not Noun.WORKER)


def is_an_id(found: Grouping, person: Grouping | None) -> bool:
    """Of someone, or of something of theirs. An amount that the person fixes may look much the same, and is none."""
    column = found.column
    is_made_up = column.meaning.is_key or column.is_serial or column.shape is not Shape.NUMBER
    if person and column.noun is Noun.UNKNOWN and not found.lies_within(person):
        return False
    return is_made_up and found.values >= MANY and standing(found) is Standing.LIKELY


def choose(groupings: Sequence[Grouping]) -> tuple[Grouping | None, list[Grouping]]:
    """The person if it is clear; or else none, and those to ask about, of which at least one repeats."""
    ranked = sorted(groupings, key=_rank)
    standings = {found.column: standing(found) for found in ranked}
    open_ones: list[Grouping] = []
    for found in ranked:
        if standings[found.column] is not Standing.UNLIKELY and not any(_same(found, other) for other in open_ones):
            open_ones.append(found)
    likely = [found for found in open_ones if standings[found.column] is Standing.LIKELY]
    best = _best([found for found in likely if _rank(found)[0] == _rank(likely[0])[0]])
    if len(best) == 1:
        best += [found for found in open_ones if found is not best[0] and _rivals(found, best[0])]
    if len(best) == 1 or (best and not any(found.repeated for found in best)):
        return best[0], []
    asked = best or [found for found in open_ones if found.repeated]
    events = [found for found in asked if found.column.noun is Noun.EVENT]
    owners = [found for found in ranked if all(found is not other for other in asked) and _owns(found, events)]
    return None, owners + asked


def _owns(found: Grouping, events: list[Grouping]) -> bool:
    """Whether each order has one value of it, so that it could be the customer."""
    is_open = found.column.noun is Noun.UNKNOWN and found.values >= MANY and not found.mixes_people
    return is_open and any(event.values > found.values and event.lies_within(found) for event in events)


def _possible_if(condition: bool) -> Standing:
    return Standing.POSSIBLE if condition else Standing.UNLIKELY


def _is_few(found: Grouping) -> bool:
    return found.values < MANY and bool(found.repeated)


def _repeats_in_earnest(found: Grouping) -> bool:
    """More than namesakes and slips do."""
    return found.rows >= 1.3 * found.values or found.most_rows >= 10


def _of_few(found: Grouping) -> Standing:
    """A small study has few people, but so has "person number" within a household, or "subject" at school."""
    column = found.column
    if found.mixes_people:
        return Standing.UNLIKELY
    is_numbered = column.meaning.says_id or (column.shape is not Shape.WORDS and not column.is_measured)
    is_small = column.meaning.says_id and column.noun is Noun.PERSON and found.rows <= _PLENTY
    is_panel = (found.wave and (found.has_runs or found.values >= 10)) or (
        found.has_runs and column.noun is Noun.PERSON
    )
    if is_numbered and (found.fixes_sex_or_birth or is_panel or is_small):
        return Standing.LIKELY
    is_named = column.meaning.says_id or (not column.meaning.says_code and found.values >= 5)
    return _possible_if(
        found.fixes_sex_or_birth or (is_named if is_numbered else column.shape is Shape.WORDS and found.values >= 10)
    )


def _of_a_name(found: Grouping) -> Standing:
    if found.mixes_people or (_is_few(found) and found.column.shape is not Shape.EMAIL):
        return _possible_if(not found.mixes_people and (found.values >= 10 or found.column.noun is Noun.OWN_NAME))
    if found.column.noun is Noun.ANY_NAME and _repeats_in_earnest(found) and not found.fixes_sex_or_birth:
        return Standing.POSSIBLE  # things have names too
    return Standing.LIKELY


def _by_values(found: Grouping) -> Standing:
    column, is_key = found.column, found.column.meaning.is_key
    if found.values < MANY or not found.repeated:
        return Standing.UNLIKELY
    if found.mixes_people:
        return Standing.UNLIKELY
    if column.shape is Shape.WORDS and not is_key:  # a first name fixes sex, and a country has a row for each year
        if found.fixes_sex_or_birth and found.wave:
            return Standing.LIKELY
        return _possible_if(bool(found.wave) or (found.fixes_sex_or_birth and len(found.traits) > 1))
    is_made_up = is_key or column.leads or column.is_serial or column.shape is Shape.TOKEN
    if found.fixes_sex_or_birth and (is_made_up or found.wave or found.has_runs or len(found.traits) > 1):
        return Standing.LIKELY
    if found.wave and (found.has_runs or found.traits) and (is_made_up or (found.has_runs and bool(found.traits))):
        return Standing.LIKELY
    if found.wave or found.fixes_sex_or_birth or column.meaning.says_id:
        return Standing.POSSIBLE
    if not _repeats_in_earnest(found):
        return Standing.UNLIKELY
    if found.has_runs and (column.leads or (column.is_serial and found.traits)):
        return Standing.POSSIBLE
    if found.values < _PLENTY:
        return Standing.UNLIKELY
    if column.is_serial and column.is_uneven and found.values >= _MORE_THAN_DAYS:
        return Standing.POSSIBLE
    return _possible_if(column.shape is Shape.TOKEN or len(found.traits) > 2 or (is_made_up and found.has_runs))


def _rank(found: Grouping) -> tuple[int, Noun, bool, bool]:
    """A tier, then what orders a tier. An id that says little about whose it is counts for more if it repeats."""
    column, noun = found.column, found.column.noun
    if _is_few(found):
        tier = 4
    elif noun is Noun.PERSON:
        tier = 0
    elif noun in _NAMES:
        tier = 3 if _repeats_in_earnest(found) or (found.repeated and noun is Noun.CONTACT) else 6
    elif found.repeated:
        tier = 1
    else:
        tier = 5 if noun is Noun.ANYONE else 2
    return tier, noun, not column.meaning.is_key, not column.is_serial


def _same(one: Grouping, other: Grouping) -> bool:
    return (one.rows, one.values) == (other.rows, other.values) and one.lies_within(other)


def _best(tier: list[Grouping]) -> list[Grouping]:
    """Of groupings whose names promise as much, those that the values do not tell apart."""
    tier = [found for found in tier if not any(_covers(other, found) for other in tier if other is not found)]
    tier = [found for found in tier if not found.mixes_people] or tier
    if all(found.column.noun is Noun.PERSON for found in tier):
        return tier
    tier = [found for found in tier if found.fixes_sex_or_birth] or tier
    tier = [found for found in tier if found.wave] or tier
    tier = [found for found in tier if not any(_is_trait(found, other) for other in tier if other is not found)]
    return [found for found in tier if found.column.noun is not Noun.WORKER] or tier


def _covers(outer: Grouping, inner: Grouping) -> bool:
    """Whether `inner` is only part of a person, such as one of their stays, and `outer` is all of them."""
    if outer.values >= inner.values or not inner.lies_within(outer) or outer.rows < 0.9 * inner.rows:
        return False
    if _joins_one_persons(outer, inner):
        return True
    is_named = outer.column.noun <= max(inner.column.noun, Noun.HOUSEHOLD) and outer.column.noun is not Noun.UNKNOWN
    is_part = inner.column.noun is Noun.PERSON or not inner.wave
    is_near = inner.values <= _MOST_IDS_A_PERSON * outer.values or inner.column.noun is not Noun.PERSON
    return is_named and is_part and is_near and not outer.mixes_people


def _is_trait(found: Grouping, of: Grouping) -> bool:
    """Such as an income that is asked only once, which then tells people apart nearly as well as their id."""
    return found.column.noun is Noun.UNKNOWN and found.values < of.values and of.lies_within(found)


def _joins_one_persons(found: Grouping, other: Grouping) -> bool:
    """Whether rows that `found` joins and `other` parts have one sex or date of birth."""
    fixed = [trait for trait in found.pairs.differing_in(other.column).fixed if trait.is_sex_or_birth]
    is_a_name = found.column.noun in _NAMES or found.column.shape is Shape.WORDS
    return any(trait.values > 10 or not is_a_name for trait in fixed)  # namesakes share their sex


def _rivals(found: Grouping, best: Grouping) -> bool:
    """Whether choosing `best` might split a person whom `found` holds together."""
    if not found.repeated:
        return _rank(found)[0] == 2 and _rank(best)[0] == 1 and not (best.fixes_sex_or_birth or best.wave)
    if found.lies_within(best):
        return False
    if _joins_one_persons(found, best):
        return True
    if _is_few(best):
        return found.values > best.values and not (best.wave or best.has_runs)
    return _rank(best)[0] >= 5 and (found.column.noun not in _NAMES or _repeats_in_earnest(found))
