"""A list whose entries are picked from menus, such as `town`, `date:month` or `sum:price`."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.utils.text import slugify

from marketplace.portal.forms.number_fields import NumberText
from marketplace.portal.forms.rows import FIRST, Row, RowsField, prefix_of, rows_sent
from mechanisms.releases.contract import Detail, Entries


class _EntryRow(Row):
    def __init__(self, data: Mapping[str, Any], prefix: str, entries: Entries) -> None:
        super().__init__(data, prefix, entries.label, {value: each.words for value, each in entries.choices.items()})
        if detail := _detail_of(self.chosen, entries):
            self.fields[slugify(detail.label)] = _detail_field(detail)

    @property
    def entry(self) -> str:
        return ":".join(filter(None, self.cleaned_data.values()))


class EntriesField(RowsField):
    def __init__(
        self, name: str, entries: Entries, most: int, data: Mapping[str, Any], start: Sequence[str], **shared: Any
    ) -> None:
        """Until its rows are sent, they hold `start`: the option's default, or the entries that a link names."""
        if not rows_sent(data, name, most):
            data = {
                f"{prefix_of(name, at)}-{control}": value
                for at, entry in enumerate(start)
                for control, value in _as_controls(entry, entries).items()
            }
        sent = rows_sent(data, name, most)
        super().__init__(lambda at: _EntryRow(data, prefix_of(name, at), entries), most, sent, **shared)

    def clean(self, value: Any) -> list[str]:
        return list(super().clean([row.entry for row in self.filled_rows()]))


def _detail_of(chosen: str, entries: Entries) -> Detail | None:
    return entries.choices[chosen].detail if chosen in entries.choices else None


def _as_controls(entry: str, entries: Entries) -> dict[str, str]:
    """Either half may itself hold a colon."""
    first = max((value for value in entries.choices if f"{entry}:".startswith(f"{value}:")), key=len, default=entry)
    detail = _detail_of(first, entries)
    return {FIRST: first, slugify(detail.label): entry[len(first) + 1 :]} if detail else {FIRST: entry}


def _detail_field(detail: Detail) -> forms.Field:
    shared: dict[str, Any] = {"label": detail.label, "required": not detail.default}
    if detail.choices:
        choices = [("", detail.default or "Choose…"), *detail.choices.items()]
        return forms.ChoiceField(choices=choices, error_messages={"required": "Choose one."}, **shared)
    field = NumberText(widget=forms.TextInput({"placeholder": detail.default}), **shared)
    field.is_whole = detail.is_whole
    return field
