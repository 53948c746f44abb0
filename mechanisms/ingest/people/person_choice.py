"""Which of a file's groupings is the person, or between which the provider must choose."""

from collections.abc import Sequence
from enum import IntEnum, auto

from mechanisms.ingest.names.hints import Noun
from mechanisms.ingest.people.groupings import Grouping
from mechanisms.ingest.people.id_shapes import Shape
from mechanisms.ingest.people.id_standing import MANY, NAMES, Standing, is_few, is_made_up, repeats_in_earnest, standing

_MOST_IDS_A_PERSON = 5  # more takes a larger group of people for one person with several ids
_LEAST_SERVED_BY_A_WORKER = 5  # fewer takes more columns for staff, and not for the file's people


class _Tier(IntEnum):
    """Best first. An id that says little about whose it is counts for more if it repeats."""

    PERSON = auto()
    REPEATING_ID = auto()
    UNIQUE_ID = auto()
    REPEATING_NAME = auto()
    FEW_VALUES = auto()
    ROW_ID = auto()
    UNIQUE_NAME = auto()


def choose(groupings: Sequence[Grouping]) -> tuple[Grouping | None, list[Grouping]]:
    """The person if it is clear; or else none, and those to ask about, of which at least one repeats."""
    ranked = sorted(groupings, key=_rank)
    standings = {found.column: standing(found) for found in ranked}
    open_ones: list[Grouping] = []
    for found in ranked:
        if standings[found.column] is not Standing.UNLIKELY and not any(_same(found, other) for other in open_ones):
            open_ones.append(found)
    likely = [found for found in open_ones if standings[found.column] is Standing.LIKELY]
    best = _best([found for found in likely if _tier(found) is _tier(likely[0])])
    if len(best) == 1:
        best += [found for found in open_ones if found is not best[0] and _rivals(found, best[0])]
    if len(best) == 1 or (best and not any(found.repeated for found in best)):
        return best[0], []
    asked = best or [found for found in open_ones if found.repeated]
    events = [found for found in asked if found.column.noun is Noun.EVENT]
    owners = [found for found in ranked if all(found is not other for other in asked) and _owns(found, events)]
    return None, owners + asked


def is_an_id(found: Grouping, person: Grouping | None) -> bool:
    """Of someone, or of something of theirs. An amount that the person fixes may look much the same, and is none."""
    column = found.column
    if person and column.noun is Noun.UNKNOWN and not found.lies_within(person):
        return False
    is_label = is_made_up(column) or column.shape is not Shape.NUMBER
    return is_label and found.values >= MANY and standing(found) is Standing.LIKELY


def _tier(found: Grouping) -> _Tier:
    noun = found.column.noun
    if is_few(found):
        return _Tier.FEW_VALUES
    if noun is Noun.PERSON:
        return _Tier.PERSON
    if noun in NAMES:
        repeats = repeats_in_earnest(found) or (found.repeated and noun is Noun.CONTACT)
        return _Tier.REPEATING_NAME if repeats else _Tier.UNIQUE_NAME
    if found.repeated:
        return _Tier.REPEATING_ID
    return _Tier.ROW_ID if noun is Noun.ANYONE else _Tier.UNIQUE_ID


def _rank(found: Grouping) -> tuple[_Tier, Noun, bool, bool]:
    return _tier(found), found.column.noun, not found.column.meaning.is_key, not found.column.is_serial


def _same(one: Grouping, other: Grouping) -> bool:
    return (one.rows, one.values) == (other.rows, other.values) and one.lies_within(other)


def _best(tier: list[Grouping]) -> list[Grouping]:
    """Of groupings whose names promise as much, those that the values do not tell apart."""
    tier = [found for found in tier if not any(_covers(other, found) for other in tier)]
    tier = [found for found in tier if not found.mixes_people] or tier
    if all(found.column.noun is Noun.PERSON for found in tier):
        return tier
    tier = [found for found in tier if found.fixes_sex_or_birth] or tier
    return [found for found in tier if not any(_yields(found, other) for other in tier)]


def _yields(found: Grouping, other: Grouping) -> bool:
    if found.values >= other.values:
        return False
    if found.column.noun is Noun.WORKER:
        return other.column.noun < Noun.WORKER and other.values >= _LEAST_SERVED_BY_A_WORKER * found.values
    # An income that is asked only once tells people apart nearly as well as their id.
    return found.column.noun is Noun.UNKNOWN and not is_made_up(found.column) and other.lies_within(found)


def _covers(outer: Grouping, inner: Grouping) -> bool:
    """Whether `inner` is only part of a person, such as one of their stays, and `outer` is all of them."""
    if outer.values >= inner.values or not inner.lies_within(outer) or outer.rows < 0.9 * inner.rows:
        return False
    if _joins_one_persons(outer, inner):
        return True
    is_named = outer.column.noun <= max(inner.column.noun, Noun.HOUSEHOLD) and outer.column.noun is not Noun.UNKNOWN
    is_part = inner.column.noun is Noun.PERSON or not inner.wave
    is_near = inner.values <= _MOST_IDS_A_PERSON * outer.values or inner.column.noun is not Noun.PERSON
    joins_others = any(column.is_sex_or_birth for column in outer.pairs.differing_in(inner.column).varying)
    return is_named and is_part and is_near and not joins_others


def _joins_one_persons(found: Grouping, other: Grouping) -> bool:
    """Whether rows that `found` joins and `other` parts have one sex or date of birth."""
    fixed = [trait for trait in found.pairs.differing_in(other.column).fixed if trait.is_sex_or_birth]
    is_a_name = found.column.noun in NAMES or found.column.shape is Shape.WORDS
    return any(trait.values > 10 or not is_a_name for trait in fixed)  # namesakes share their sex


def _rivals(found: Grouping, best: Grouping) -> bool:
    """Whether choosing `best` might split a person whom `found` holds together, or take a thing for one."""
    is_proven = best.fixes_sex_or_birth or best.column.noun is Noun.PERSON
    if not found.repeated:
        return (_tier(found), _tier(best)) == (_Tier.UNIQUE_ID, _Tier.REPEATING_ID) and not (is_proven or best.wave)
    if found.lies_within(best):
        return False
    if _joins_one_persons(found, best):
        return True
    if is_few(best):
        return found.values > best.values and not (best.wave or best.has_runs)
    if _tier(best) >= _Tier.ROW_ID:
        return found.column.noun not in NAMES or repeats_in_earnest(found)
    # An order's lines are numbered just as a panel's waves are.
    may_be_part = best.column.noun in (Noun.ANYONE, Noun.UNKNOWN) and not is_proven and best.lies_within(found)
    return may_be_part and is_made_up(found.column) and not (found.mixes_people or is_few(found))


def _owns(found: Grouping, events: list[Grouping]) -> bool:
    """Whether each order has one value of it, so that it could be the customer."""
    is_open = found.column.noun is Noun.UNKNOWN and found.values >= MANY and not found.mixes_people
    return is_open and any(event.values > found.values and event.lies_within(found) for event in events)
