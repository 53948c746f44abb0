"""Whether a column's values are written as ids are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.values import ALWAYS_MISSING, FALSE_WORDS, MISSING_SIGNS, TRUE_WORDS
from mechanisms.ingest.names.hints import Meaning, Noun, meaning, names_sex_or_birth, words
from mechanisms.ingest.names.vocabulary import SEXES

BLANKS = sorted(ALWAYS_MISSING | MISSING_SIGNS | {"NA", "None"})
_VALUES_TRIED = 400  # more judge a mixed column better, and slow the search
_WHOLE = re.compile(r"\d+(\.0+)?|\d{1,3}([,.' ]\d{3}){2,}", re.ASCII)
_CALENDAR = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_QUANTITY_OR_TIME = re.compile(
    r"[-+(]?[$€£¥]? ?\d*([.,]\d+)*(e[-+]?\d+)? ?[%$€£)]?|.*\d:\d\d.*"
    r"|\d{4}[-/](\d\d?|[qw]\d\d?)([-/]\d\d?)?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ](\d\d){1,2}",
    re.IGNORECASE,
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])([0-9a-f-]{8,}|[\w+/=-]{16,})", re.IGNORECASE)
_PREFIXED = re.compile(r"([^\W\d_]{1,10})[-_ ]?\d+")


class Shape(Enum):
    NUMBER = auto()
    TOKEN = auto()
    """Such as P0042, or a hash."""
    EMAIL = auto()
    CODE = auto()
    """Any other text with digits."""
    WORDS = auto()
    QUANTITY = auto()
    """Fractions, times, sentences and truths."""


@dataclass(frozen=True)
class Look:
    """A column as its name and its first rows show it."""

    name: str
    meaning: Meaning
    shape: Shape
    rows: int
    values: int
    is_sex_or_birth: bool
    leads: bool
    """Whether it comes first in the file, but for columns that differ in every row."""
    is_serial: bool = False
    """Whether its numbers leave hardly a gap."""
    is_measured: bool = False
    """Whether its numbers are spread as amounts and years are: often round, or rarer the larger they are."""
    is_uneven: bool = False
    """Whether some numbers are used far more than their neighbours, as busy people's ids are."""

    @property
    def noun(self) -> Noun:
        if self.shape is Shape.EMAIL:
            return min(Noun.CONTACT, self.meaning.noun)
        is_a_topic = self.shape is Shape.WORDS and words(self.name) == "subject"
        return Noun.UNKNOWN if is_a_topic else self.meaning.noun


def look_at(columns: Mapping[str, pa.ChunkedArray]) -> list[Look]:
    looks: list[Look] = []
    for name, texts in columns.items():
        looks.append(_look(name, texts, all(earlier.values == earlier.rows for earlier in looks)))
    return looks


def _look(name: str, texts: pa.ChunkedArray, leads: bool) -> Look:
    distinct, uses = texts.filter(pc.invert(pc.is_in(texts, pa.array(BLANKS)))).value_counts().flatten()
    step = len(distinct) // _VALUES_TRIED + 1
    tried, counts = distinct[::step].to_pylist(), uses.to_numpy()
    shape = shape_of(tried)
    folded = {text.casefold() for text in tried}
    is_sex = names_sex_or_birth(name) or (len(folded) <= 3 and any(pair <= folded for pair in SEXES))
    spread = _spread(distinct, counts) if shape is Shape.NUMBER else ()
    return Look(name, meaning(name), shape, int(counts.sum()), len(distinct), is_sex, leads, *spread)


def mostly(pattern: re.Pattern[str], values: Sequence[str], share: float = 0.5) -> bool:
    tried = values[:_VALUES_TRIED]
    return sum(bool(pattern.fullmatch(value)) for value in tried) > share * len(tried)


def shape_of(distinct: Sequence[str]) -> Shape:
    values = distinct[:: len(distinct) // _VALUES_TRIED + 1]
    are_truths = len(values) <= 2 and all(text.casefold() in TRUE_WORDS + FALSE_WORDS for text in values)
    if are_truths or mostly(_CALENDAR, values, 0.95):
        return Shape.QUANTITY
    if mostly(_WHOLE, values, 0.9):
        return Shape.NUMBER
    if mostly(_EMAIL, values):
        return Shape.EMAIL
    if mostly(_QUANTITY_OR_TIME, values, 0.9) or sum(len(text.split()) for text in values) > 5 * len(values):
        return Shape.QUANTITY
    prefixes = Counter(found[1].casefold() for text in values if (found := _PREFIXED.fullmatch(text)))
    if mostly(_RANDOM, values, 0.9) or max(prefixes.values(), default=0) > 0.9 * len(values):
        return Shape.TOKEN
    return Shape.CODE if mostly(re.compile(r".*\d.*"), values) else Shape.WORDS


def _spread(distinct: pa.Array, uses: np.ndarray) -> tuple[bool, bool, bool]:
    """`is_serial`, `is_measured` and `is_uneven`."""
    whole = pc.match_substring_regex(distinct, r"^[0-9]{1,15}(\.0+)?$")
    numbers, uses = distinct.filter(whole).cast(pa.float64()).to_numpy(), uses[np.asarray(whole)]
    if len(numbers) < 2:
        return False, False, False
    order = np.argsort(numbers)
    numbers, uses = numbers[order], uses[order]
    is_serial = bool(np.mean(np.diff(numbers) == 1) > 0.9)
    are_round = np.average(numbers % 5 == 0, weights=np.minimum(uses, 20)) > 0.5
    # Ids are used alike all along their range, where amounts thin out towards their top.
    fifths = [part.mean() for part in np.array_split(np.minimum(uses, np.quantile(uses, 0.98)), min(5, len(uses)))]
    thin_out = max(fifths) > 4 * fifths[-1] and not 100 < numbers[-1] - numbers[0] < 1.02 * len(numbers)
    are_years = 1900 <= numbers[0] < numbers[-1] <= 2100
    between = uses[1:-1]  # amounts pile up at their limits
    is_uneven = np.sum(np.diff(between) ** 2) > 4 * between.sum()  # twice what chance gives
    return is_serial, bool(are_round or thin_out or are_years), bool(is_uneven)
