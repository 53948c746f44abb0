"""Services word their messages for programs, and store them so. A page shows them with the names of its controls."""

import re

from django import forms

from marketplace.portal.phrases import PHRASES
from mechanisms.errors import InputError

_ANY_TEXT = r"(.{0,2000}?)"
_PATTERNS = [re.compile(_ANY_TEXT.join(map(re.escape, phrase.for_programs.split("{}")))) for phrase in PHRASES]
_LEADING_KEY = re.compile(r"(?:A )?(\w+)[: ]")
_BARE_KEY = re.compile(r"(?<= )[a-z]+(?:_[a-z]+)+(?=[ ,.])")
_LIST_OF_KEYS = re.compile(r" The options are [\w, ]+\.$")


def for_page(message: str, is_listed: bool = False) -> str:
    for pattern, phrase in zip(_PATTERNS, PHRASES, strict=True):
        wording = phrase.once_listed if is_listed and phrase.once_listed is not None else phrase.on_page
        message = _replaced(message, pattern, wording)
    return message


def add_input_error(form: forms.BaseForm, error: InputError) -> None:
    """Beside the field that it is about, whose label then stands in for its key."""
    message, name = _LIST_OF_KEYS.sub("", str(error)), error.field
    if name == "options" and (leading := _LEADING_KEY.match(message)):
        name = leading[1]
    if name in form.fields:
        message = re.sub(f"^{name} ", "This ", message.removeprefix(f"{name}: "))
    labels = {field.name: f"“{field.label}”" for field in form}
    message = _BARE_KEY.sub(lambda key: labels.get(key[0], key[0]), message)
    form.add_error(name if name in form.fields else None, message)


def _replaced(message: str, pattern: re.Pattern[str], wording: str) -> str:
    return pattern.sub(lambda found: wording.format(*found.groups()), message)
