"""What a typed search means: its words and quoted phrases, whatever their case, accents and plurals."""

import re
import unicodedata
from dataclasses import dataclass

_QUOTES = '"“”„«»'
_BETWEEN_WORDS = rf"[\s.,;:!?¿¡…、。()\[\]/_'‘’–—{_QUOTES}-]+"
_ACCENTS = "[\u0300-\u036f]+"
# Unicode cannot take these apart.
_PLAIN = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})


def plain(text: str) -> str:
    """As searches compare it: its words with no case, accent or possessive, and one space between them."""
    apart = unicodedata.normalize("NFD", text.casefold())
    folded = unicodedata.normalize("NFC", re.sub(_ACCENTS, "", apart)).translate(_PLAIN)
    return re.sub(_BETWEEN_WORDS, " ", re.sub(r"['’]s\b", "", folded)).strip()


def compounds(text: str) -> list[str]:
    """Such as "e-commerce" and "O'Brien", as they are also typed: in one piece."""
    return sorted({plain(word).replace(" ", "") for word in text.split() if re.search(r"\w[-'’.]\w", word)})


@dataclass(frozen=True)
class Term:
    """One word, or the words of a phrase. Each comes as the forms that count as it."""

    words: tuple[tuple[str, ...], ...]

    @property
    def pattern(self) -> str:
        """For `plain` text, a regular expression that Python and PostgreSQL read alike."""
        return "(?:e?s)? ".join(f"(?:{'|'.join(map(re.escape, forms))})" for forms in self.words)

    def names(self, text: str) -> bool:
        """Whether it is in the text as whole words."""
        return bool(re.search(rf"\b{self.pattern}(?:e?s)?\b", plain(text)))


def terms_of(typed: str) -> list[Term]:
    """Every second piece between quotation marks is a phrase."""
    terms: list[Term] = []
    typed = re.sub(r"(?<=\w)\*+(?=\s|$)", "", typed)  # a word is found inside longer ones without a star
    for place, piece in enumerate(re.split(f"[{_QUOTES}]", typed)):
        words = tuple(map(_forms, plain(piece).split()))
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
