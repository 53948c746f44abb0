"""Numbers as people type them, with either decimal mark and any grouping. What has two meanings is refused.

They are text inputs, since a browser's number input may drop the comma from 12,50 and send 1250.
"""

import re
from decimal import Decimal
from typing import Any

from django import forms

from mechanisms.ingest.cells.spellings import Finding, plain_spacing, unmarked
from mechanisms.wording import quoted

_TYPED = re.compile(r"(?P<sign>[-+]?)(?P<digits>[\d.,][\d.,' ]*?(?:[eE][-+]?\d{1,3})?) ?(?P<percent>%?)", re.ASCII)


def may_be_thousands(text: str) -> bool:
    """1.125 is how the portal itself writes a fraction, but no fraction needs the last zero of 1.000 or 2.500."""
    return bool(re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d\d0", text))


def read_typed(text: str, whole: bool = False, one_percent: Decimal | None = None) -> Decimal:
    """A per cent sign is taken only if `one_percent` says what 1% stands for."""
    parts = _TYPED.fullmatch(plain_spacing(text))
    digits, finding = unmarked(parts["digits"], None, whole) if parts else (None, Finding.UNREADABLE)
    if parts and (finding is Finding.AMBIGUOUS or may_be_thousands(parts["digits"])):
        units, rest = re.split("[.,]", parts["sign"] + parts["digits"])
        fraction = f"{units}.{rest}".rstrip("0").rstrip(".")
        raise forms.ValidationError(
            f"{quoted(text)} could mean {units}{rest} or {fraction}, since its mark may set off thousands or decimals. "
            "Type the one that you mean."
        )
    if not parts or digits is None or (parts["percent"] and one_percent is None):
        example = "1250" if whole else "12.5"
        raise forms.ValidationError(f"{quoted(text)} is not a plain number. Type one such as {example}, with no unit.")
    number = Decimal(parts["sign"] + digits)
    if parts["percent"] and one_percent:
        number *= one_percent
    if whole and number != number.to_integral_value():
        raise forms.ValidationError(f"{quoted(text)} has decimals. Type a whole number.")
    return number


class _Typed(forms.Field):
    """Hands Django's own field the plain spelling."""

    is_whole = False

    def __init__(self, *, one_percent: Decimal | None = None, **arguments: Any) -> None:
        self._one_percent = one_percent
        arguments.setdefault("widget", forms.TextInput)
        super().__init__(**arguments)
        self.widget.attrs["inputmode"] = "numeric" if self.is_whole else "decimal"

    def to_python(self, value: Any) -> Any:
        text = "" if value is None else str(value).strip()
        return super().to_python(text and f"{read_typed(text, self.is_whole, self._one_percent):f}")


class NumberText(_Typed, forms.CharField):
    """For a service that reads the number itself, and holds its limits."""


class IntegerField(_Typed, forms.IntegerField):
    is_whole = True


class DecimalField(_Typed, forms.DecimalField):
    pass


class FloatField(_Typed, forms.FloatField):
    pass
