"""Telling which columns look as if they name a person. This only ever advises the provider."""

import re
from collections.abc import Sequence

HOLDS_IDS = "It seems to hold ids."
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
_OWN_NAME = re.compile(
    rf"(?:.* )?(?:first|last|middle|given|family|maiden|full|sur|fore|nick|contact|{_PEOPLE}) ?names?(?: \d+)?"
    r"|[fl]?names?|vorname|nachname|nom|pr[eé]nom|nombre|apellidos?"
)
_CONTACT = re.compile(r"(?:.* )?(?:(?:tele)?phone|mobile|tel|fax|address|street|ip|iban)(?: (?:line|no|number))? ?\d?")
_FULL_NAME = re.compile(r"[^\W\d_][^\W\dA-Z_]+,?(?: [A-ZÀ-Þ][^\s\d]*){1,2}")
_MANY = 20


def why_it_identifies(name: str, distinct: Sequence[str], rows: int) -> str | None:
    """Whether or not values repeat: a person's name is on each of their rows."""
    if are_emails(distinct):
        return "It holds e-mail addresses."
    if len(distinct) <= 2:
        return None
    many = len(distinct) > min(_MANY, rows / 2)
    seldom_shared = len(distinct) > max(_MANY, rows / _MANY)
    if _OWN_NAME.fullmatch(words(name)) or (seldom_shared and _mostly(_FULL_NAME, distinct)):
        return "It seems to hold people's names."
    if many and _CONTACT.fullmatch(words(name)):
        return "It seems to hold addresses or phone numbers."
    if (many and names_an_id(name)) or (seldom_shared and is_id_like(name, distinct)):
        return HOLDS_IDS
    return None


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
    return len(distinct) > _MANY and (names_an_id(name) or _mostly(_TOKEN, distinct))


def _mostly(pattern: re.Pattern[str], values: Sequence[str]) -> bool:
    sample = values[:200]
    return sum(bool(pattern.fullmatch(value)) for value in sample) * 2 > len(sample)


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
