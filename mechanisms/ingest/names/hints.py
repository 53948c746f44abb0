"""What a column's name says that it holds. A name is only ever a hint, which the values must bear out."""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import lru_cache

from mechanisms.ingest.names import vocabulary


class Noun(IntEnum):
    """What is named, with the likeliest to be the person first."""

    PERSON = auto()
    BELONGING = auto()
    """An account or a device, of which one person may have several."""
    ANYONE = auto()
    """A plain `id`."""
    HOUSEHOLD = auto()
    WORKER = auto()
    CONTACT = auto()
    OWN_NAME = auto()
    ANY_NAME = auto()
    """A plain `name`."""
    SURNAME = auto()
    UNKNOWN = auto()
    EVENT = auto()
    """An order or a stay: it is one person's, who may have many."""
    ROW = auto()
    BYSTANDER = auto()
    """Someone whom the rows are not about, such as the doctor."""
    GIVEN_NAME = auto()
    THING = auto()
    MEASURE = auto()


@dataclass(frozen=True)
class Meaning:
    noun: Noun
    says_id: bool = False
    """As in `ward_id`, and unlike `ward_no` or `ward_code`."""
    says_number: bool = False
    says_code: bool = False

    @property
    def is_key(self) -> bool:
        return self.says_id or self.says_number


_NOUNS = {
    word: noun
    for noun, some in {
        Noun.MEASURE: vocabulary.MEASURES,
        Noun.THING: vocabulary.THINGS,
        Noun.BYSTANDER: vocabulary.BYSTANDERS,
        Noun.ROW: vocabulary.ROWS,
        Noun.EVENT: vocabulary.EVENTS,
        Noun.CONTACT: vocabulary.CONTACTS,
        Noun.WORKER: vocabulary.WORKERS,
        Noun.HOUSEHOLD: vocabulary.HOUSEHOLDS,
        Noun.BELONGING: vocabulary.BELONGINGS,
        Noun.PERSON: vocabulary.PEOPLE | vocabulary.PERSONAL_NUMBERS,
    }.items()
    for word in some
}
_ENDINGS = ["year", "date", "time", "day", "wgt", "wt", "fip"]
_ENDINGS += sorted(word for word, noun in _NOUNS.items() if noun >= Noun.THING and len(word) > 4)
"""Words that name a thing or a measure at the end of a longer one too, as in "pulocation"."""
_KEYS = vocabulary.KEY_WORDS
_PARTS = _KEYS | _NOUNS.keys() | {"name"}
_COUNT = re.compile(
    r"(n|(no|nr|num|number) of|is|has|total|count) .*|(num|number) \w+s( .*)?|id [a-z]{4,}(?<![eu])s|.* per .*"
)
_SEX_OR_BIRTH = re.compile(
    r"(.* )?(p?sex[eo]?|p?gender|geschlecht|geslacht|genero|sesso|(fe)?male|пол|性别|性別"
    r"|dob|yob|born|b ?year|birth ?(date|day|dt|year|yr)|(date|year|yr) ?(of )?birth|geb(urts)? ?(datum|jahr)"
    r"|naissance|nacimiento|nascimento|geboorte(datum|jaar))( (code|cd|id|desc))?"
)


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def names_sex_or_birth(name: str) -> bool:
    return bool(_SEX_OR_BIRTH.fullmatch(plain(name)))


@lru_cache(maxsize=4_096)
def meaning(name: str) -> Meaning:
    bare = plain(name)
    if _COUNT.fullmatch(bare):
        return Meaning(Noun.MEASURE)
    for noun, names in ((Noun.SURNAME, vocabulary.SURNAMES), (Noun.GIVEN_NAME, vocabulary.GIVEN_NAMES)):
        if {"".join(bare.split()[-count:]) for count in (1, 2)} & names:
            return Meaning(noun)
    parts = [part for word in bare.split() for part in _unglued(word) if part not in vocabulary.FILLERS]
    if parts == ["uid"]:
        return Meaning(Noun.PERSON, says_id=True)
    if parts[-2:] in (["mail", "address"], ["email", "address"]):
        parts.pop()
    ends = {*parts[:1], *parts[-1:]}
    says_id = bool(ends & vocabulary.ID_WORDS or {*parts[-1:]} & vocabulary.PERSONAL_NUMBERS)
    says_number = bool(ends & vocabulary.NUMBER_WORDS) or name.rstrip().endswith("#")
    says_code = bool(ends & vocabulary.CODE_WORDS) and not says_id
    nouns = [part for part in parts if part not in _KEYS]
    is_key = says_id or says_number or says_code
    if not nouns or (nouns[-1] in vocabulary.ANYONE and (is_key or nouns in (["case"], ["serial"]))):
        return Meaning(Noun.ANYONE if says_id or nouns else Noun.UNKNOWN, says_id, says_number, says_code)
    if nouns[-1] == "name":
        return Meaning(_whose_name(nouns[:-1]))
    # The noun comes first in "id_cliente_final", and last in "final_customer_id".
    noun = _noun(nouns[0] if parts[0] in _KEYS and parts[-1] not in _KEYS else nouns[-1], is_key)
    if noun <= Noun.OWN_NAME and vocabulary.BYSTANDERS.intersection(nouns):
        noun = Noun.BYSTANDER
    elif noun is Noun.MEASURE and says_id:
        noun = Noun.THING
    elif noun not in (Noun.THING, Noun.MEASURE, Noun.CONTACT) and len(nouns) > 1 and not is_key:
        noun = Noun.UNKNOWN  # such as "new customer"
    elif nouns[-1] in vocabulary.ONLY_IN_IDS and not (says_id or says_number):
        noun = Noun.UNKNOWN
    if parts[0] in vocabulary.NUMBER_WORDS and not says_id and (noun > Noun.WORKER or len(nouns) > 1):
        says_number = False  # such as "num lab procedures"
    return Meaning(noun, says_id, says_number, says_code)


def plain(name: str) -> str:
    """Without accents, and without the digits that number like columns."""
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return words(re.sub(r"\d+", " ", unicodedata.normalize("NFC", letters)))


def _noun(word: str, is_key: bool) -> Noun:
    if word in _NOUNS:
        return _NOUNS[word]
    stem = word.removesuffix("s")
    singular = _NOUNS.get(stem) or next((_NOUNS[end] for end in _ENDINGS if stem.endswith(end)), Noun.UNKNOWN)
    return singular if is_key or singular is Noun.UNKNOWN else Noun.MEASURE  # "visitors" counts them


def _whose_name(nouns: list[str]) -> Noun:
    if not nouns:
        return Noun.ANY_NAME
    whose = _NOUNS.get(nouns[-1], Noun.UNKNOWN)
    if nouns[-1] == "full" or whose in (Noun.PERSON, Noun.WORKER):
        return Noun.OWN_NAME
    return whose if whose in (Noun.UNKNOWN, Noun.BYSTANDER) else Noun.THING


def _unglued(word: str) -> list[str]:
    """The parts of a word such as "custid" or "kundennummer"."""
    if word in _PARTS or word in vocabulary.ENDING_IN_ID:
        return [word]
    for cut in range(1, len(word)):
        start, end = word[:cut], word[cut:]
        if start in _PARTS and end in _PARTS and (end in _KEYS or end == "name" or start == "id") and start != "n":
            return [start, end]
    if glued := re.fullmatch(r"(\w{2,}|p)(id|nr|nummer)", word):
        return list(glued.groups())
    return [word]
