"""What a typed search means: its words and quoted phrases, whatever their case, accents and plurals."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

_QUOTES = '"“”„«»'
_BETWEEN_WORDS = rf"[\s.,;:!?¿¡…、。()\[\]/_'‘’–—{_QUOTES}-]+"
_ACCENTS = "[\u0300-\u036f]*"
# Unicode cannot take these apart.
_PLAIN = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})


def _folded(text: str) -> str:
    apart = unicodedata.normalize("NFD", text.casefold())
    return unicodedata.normalize("NFC", re.sub(_ACCENTS, "", apart)).translate(_PLAIN)


def _spellings() -> dict[str, str]:
    """For plain letters, the Latin, Greek and Cyrillic characters that fold to them."""
    found: dict[str, str] = defaultdict(str)
    for character in map(chr, (*range(0xC0, 0x530), *range(0x1E00, 0x2000))):
        if character.isalpha():
            found[_folded(character)] += character
    return dict(found)


_SPELLINGS = _spellings()


@dataclass(frozen=True)
class Term:
    """One word, or the words of a phrase. Each comes as the forms that count as it."""

    words: tuple[tuple[str, ...], ...]

    @property
    def pattern(self) -> str:
        """A regular expression that Python and PostgreSQL read alike."""
        words = [f"(?:{'|'.join(map(_however_spelled, forms))})" for forms in self.words]
        return f"(?:e?s|['’]s)?{_BETWEEN_WORDS}".join(words)

    def names(self, text: str) -> bool:
        """Whether it is in the text as whole words."""
        return bool(re.search(rf"\b{self.pattern}(?:e?s)?\b", text, re.IGNORECASE))


def terms_of(typed: str) -> list[Term]:
    """Every second piece between quotation marks is a phrase."""
    terms: list[Term] = []
    for place, piece in enumerate(re.split(f"[{_QUOTES}]", re.sub(r"['’]s\b", "", _folded(typed)))):
        words = tuple(_forms(word) for word in re.split(_BETWEEN_WORDS, piece) if word)
        terms += [Term(words)] if place % 2 and words else [Term((word,)) for word in words]
    return list(dict.fromkeys(terms))


def _forms(word: str) -> tuple[str, ...]:
    """A word is found inside longer ones, so a regular singular finds its plural too."""
    if re.search("..[^aeiou]y$", word):
        return word, f"{word[:-1]}ies"
    if re.search("...ies$", word):
        return word[:-1], f"{word[:-3]}y"
    if re.search("(ss|x|ch|sh)es$", word):
        return (word[:-2],)
    return (word[:-1],) if re.search("..[^isu]s$", word) else (word,)


def _however_spelled(word: str) -> str:
    pattern = ""
    for piece in re.findall("ss|ae|oe|.", word):
        apart = "".join(f"[{re.escape(letter)}{_SPELLINGS.get(letter, '')}]{_ACCENTS}" for letter in piece)
        pattern += f"(?:{apart}|[{_SPELLINGS[piece]}])" if len(piece) > 1 else apart
    return pattern
