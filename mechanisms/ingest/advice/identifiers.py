"""Telling which columns are better left out, such as ids and names. This only ever advises the provider."""

import re
from collections import Counter
from collections.abc import Sequence

from mechanisms.ingest.names.hints import Noun, meaning, words
from mechanisms.ingest.people.id_shapes import Look, Shape, mostly, shape_of
from mechanisms.ingest.people.id_standing import MANY
from mechanisms.schema.fields import Field

HOLDS_IDS = "It seems to hold ids."
_PART_OF_A_NAME = re.compile(r"(?:.* )?(?:middle|maiden|nick|contact|user) ?names?(?: \d+)?|names|nom|nombre")
_NAMES = (Noun.OWN_NAME, Noun.ANY_NAME, Noun.SURNAME, Noun.GIVEN_NAME)
_CONTACT = re.compile(r"(?:.* )?(?:(?:tele)?phone|mobile|tel|fax|address|street|ip|iban)(?: (?:line|no|number))? ?\d?")
_FULL_NAME = re.compile(r"[^\W\d_][^\W\dA-Z_]+,?(?: [A-ZÀ-Þ][^\s\d]*){1,2}")
_SHORT_NUMBER = re.compile(r"-?[\d.,]{1,6}")
_SEVERAL = 20  # distinct values: fewer takes short lists of categories for ids, and more misses ids in small files
_MOST_THINGS = 1_000  # more stores or wards than this, and hardly one has the people to be named in a release
_ROWS_A_THING = 5  # a key with fewer rows a value is too near an id to keep


def is_id_like(name: str, distinct: Sequence[str]) -> bool:
    """Whether the values are labels, even if written in digits. `distinct` are from the start of the file."""
    named, shape = meaning(name), shape_of(distinct)
    if shape is Shape.EMAIL or (named.says_id and (named.noun <= Noun.WORKER or len(distinct) > _SEVERAL)):
        return True
    if named.noun <= Noun.WORKER and named.noun is not Noun.ANYONE and (named.is_key or shape is not Shape.QUANTITY):
        return len(distinct) > (_SEVERAL if named.says_number else 2)  # "member" may as well be yes or no
    return len(distinct) > _SEVERAL and shape is Shape.TOKEN


def reason_to_drop(field: Field, look: Look, values: Counter[str]) -> str | None:
    """Whether or not values repeat: a person's name is on each of their rows."""
    if not values:
        return "It is empty."
    if field.type not in ("string", "integer"):
        return None
    if reason := _why_it_identifies(look, list(values)):
        return reason
    rows = values.total()
    if field.type == "integer":
        is_index = field.name == "column 1"  # pandas and R leave its name blank, and it has gaps after a filter
        counts_up = look.noun is not Noun.MEASURE and _counts_up(values)
        return "It only numbers the rows." if is_index or counts_up else None
    if len(values) > rows / 2 and sum(len(text.split()) for text in values) >= 5 * len(values):
        return "It holds free text."
    if len(values) >= 0.9 * rows and (rows >= 20 or look.meaning.says_id):
        return "Nearly every row differs."
    return None


def _why_it_identifies(look: Look, distinct: Sequence[str]) -> str | None:
    if look.shape is Shape.EMAIL:
        return "It holds e-mail addresses."
    if look.values <= 2:
        return None
    many = look.values > min(_SEVERAL, look.rows / 2)
    seldom_shared = look.values > max(_SEVERAL, look.rows / _SEVERAL)
    is_named_so = look.noun in _NAMES or _PART_OF_A_NAME.fullmatch(words(look.name))
    if is_named_so or (seldom_shared and mostly(_FULL_NAME, distinct)):
        return "It seems to hold people's names."
    if many and _CONTACT.fullmatch(words(look.name)) and not mostly(_SHORT_NUMBER, distinct):
        return "It seems to hold addresses or phone numbers."
    return HOLDS_IDS if many and _holds_ids(look, seldom_shared) else None


def _holds_ids(look: Look, seldom_shared: bool) -> bool:
    """The code of a thing with few values, such as a store, is a category that buyers want."""
    named = look.meaning
    if look.shape is Shape.TOKEN and seldom_shared and look.noun is not Noun.THING:
        return True
    if not named.says_id and (look.is_measured or look.shape is Shape.QUANTITY):
        return False
    if look.noun <= Noun.CONTACT:
        return not named.says_code or look.values >= MANY
    if look.noun in (Noun.EVENT, Noun.ROW, Noun.BYSTANDER) and named.says_id:
        return True
    return named.is_key and look.values > min(_MOST_THINGS, max(_SEVERAL, look.rows / _ROWS_A_THING))


def _counts_up(values: Counter[str]) -> bool:
    """Whether no number repeats though they lie close together, as no measurement's do."""
    if not 20 <= len(values) == values.total() or not all(text.isdecimal() and len(text) < 20 for text in values):
        return False
    numbers = list(map(int, values))
    return max(numbers) - min(numbers) < 2 * len(numbers)
