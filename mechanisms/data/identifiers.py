"""Telling which columns look as if they name a person. This only ever advises the provider."""

import re
from collections.abc import Sequence

_PEOPLE = (
    "person|customer|cust|user|patient|client|member|subject|participant|respondent|employee|student|account"
    "|subscriber|visitor|player|driver|rider|buyer|donor|device|caller"
)
_ID = "id|uuid|guid|key|no|nr|num|number|code|ref|name"
_PERSON_NAME = re.compile(
    rf"(?:.* )?(?:(?:{_PEOPLE}) ?(?:{_ID})|e ?mail(?: address)?|ssn|mrn|msisdn|imsi|imei|uid)|{_PEOPLE}|(?:full )?name"
)
_THINGS = "trip|track|trajectory|traj|session|ride|order|visit|tower|cell|antenna|bts|site"
_THING_NAME = re.compile(rf"(?:.* )?(?:{_THINGS})s? ?(?:{_ID}|uid|identifier)?(?: (?:hash|\d+))?")
_ID_NAME = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier|phone|passport|login)(?: .*)?|pid")
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")
_TOKEN = re.compile(r"[0-9a-f-]{20,}|[a-z]{1,8}[-_]?\d{3,}", re.IGNORECASE)


def names_a_person(name: str) -> bool:
    return bool(_PERSON_NAME.fullmatch(words(name)))


def names_a_thing(name: str) -> bool:
    """Such as a trip or a tower, of which one person has many."""
    return bool(_THING_NAME.fullmatch(words(name)))


def names_an_id(name: str) -> bool:
    return names_a_person(name) or bool(_ID_NAME.fullmatch(words(name)))


def are_emails(values: Sequence[str]) -> bool:
    return _mostly(_EMAIL, values)


def is_id_like(name: str, distinct: Sequence[str]) -> bool:
    """`distinct` are the column's different values, from the start of the file."""
    if re.fullmatch(_PEOPLE, words(name)):
        return len(distinct) > 2  # "member" may as well be yes or no
    if names_a_person(name) or words(name) == "id" or are_emails(distinct):
        return True
    return len(distinct) > 20 and (names_an_id(name) or _mostly(_TOKEN, distinct))


def _mostly(pattern: re.Pattern[str], values: Sequence[str]) -> bool:
    sample = values[:200]
    return sum(bool(pattern.fullmatch(value)) for value in sample) * 2 > len(sample)


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
