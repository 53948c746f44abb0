"""An option that may be a file. A quote is a GET, so the file is stored first, and the address then names it."""

import re
from typing import Any

from django import forms
from django.core.files import File

from mechanisms.releases.attached import DIGEST, MAX_BYTES
from mechanisms.releases.contract import FileChoice
from mechanisms.wording import printable

_STORED = re.compile(f"file:({DIGEST}):(.*)")


def chooser_of(option: str) -> str:
    return f"{option}-file"


def choice_for(digest: str, file: File) -> str:
    return f"file:{digest}:{printable(file.name or '')}"


def attached_fields(option: str, hint: FileChoice, chosen: str, shared: dict[str, Any]) -> dict[str, forms.Field]:
    """A menu, which a file joins once it is chosen, and the chooser."""
    stored = _STORED.fullmatch(chosen)
    choices = {**({chosen: f"Your file {printable(stored[2], 70)}"} if stored else {}), **hint.choices}
    menu = forms.TypedChoiceField(
        choices={"": hint.default, **choices},
        coerce=lambda value: {"sha256": stored[1]} if stored and value == chosen else value,
        **shared,
    )
    widget = forms.FileInput({"data-for": option, "data-most-bytes": MAX_BYTES})
    chooser = forms.FileField(label=hint.label, help_text=hint.description, required=False, widget=widget)
    return {option: menu, chooser_of(option): chooser}
