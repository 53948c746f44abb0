"""An option that a buyer builds a row at a time. A row starts with a menu, whose choice brings its other controls.

The server draws the rows from what was sent, with an empty one to add to. So no script is needed, and a page holds the
categories of the chosen columns alone.
"""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms

FIRST = "choice"


class Row(forms.Form):
    use_required_attribute = False  # or a browser would not send a row that is being emptied

    def __init__(self, data: Mapping[str, Any], prefix: str, label: str, choices: Mapping[str, str]) -> None:
        super().__init__(data, prefix=prefix)
        self.fields[FIRST] = forms.ChoiceField(label=label, choices=[("", "None"), *choices.items()], required=False)
        self.chosen: str = self[FIRST].data or ""

    @property
    def first(self) -> forms.BoundField:
        return self[FIRST]

    @property
    def details(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != FIRST]


class RowsField(forms.Field):
    def __init__(self, make_row: Callable[[int], Row], most: int, sent: int, **shared: Any) -> None:
        super().__init__(**shared)
        self.rows = [make_row(at) for at in range(min(sent, most))]
        while self.rows and not self.rows[-1].chosen:
            self.rows.pop()
        if len(self.rows) < most and all(row.chosen for row in self.rows):
            self.rows.append(make_row(len(self.rows)))

    @property
    def row_errors(self) -> list[str]:
        return [str(error) for row in self.rows for errors in row.errors.values() for error in errors]

    def filled_rows(self) -> list[Any]:
        if self.row_errors:
            raise forms.ValidationError(self.row_errors)
        return [row for row in self.rows if row.chosen]


def prefix_of(name: str, at: int) -> str:
    return f"{name}-{at + 1}"


def rows_sent(data: Mapping[str, Any], name: str, most: int) -> int:
    return max((at + 1 for at in range(most) if f"{prefix_of(name, at)}-{FIRST}" in data), default=0)
