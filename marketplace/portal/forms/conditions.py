"""A condition, built a column at a time from its values, missing, or a minimum and a maximum."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django import forms

from marketplace.portal.forms.number_fields import read_typed
from marketplace.portal.forms.rows import FIRST, Row, RowsField, prefix_of, rows_sent
from marketplace.portal.forms.typed_bounds import read_bound
from mechanisms.errors import InputError
from mechanisms.schema.conditions import MAX_CLAUSES, parse_condition
from mechanisms.schema.fields import Bound, Field
from mechanisms.schema.model import Schema

_ENDS = ("minimum", "maximum")
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?", re.ASCII)


class _EndField(forms.CharField):
    def __init__(self, column: Field, **arguments: Any) -> None:
        super().__init__(required=False, **arguments)
        self._column = column

    def clean(self, value: Any) -> Bound | None:
        text, column = super().clean(value), self._column
        if not text:
            return None
        if column.is_number:
            number = read_typed(text, column.is_whole)
            return int(number) if number == number.to_integral_value() else float(number)
        try:
            return read_time(text, column)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


def read_time(text: str, column: Field) -> Bound:
    """A year, a month or a day is kept as one, since in a condition it stands for all of itself."""
    if column.has_period and _YEAR_OR_MONTH.fullmatch(text):
        return text
    try:
        moment = str(read_bound(text, column))
    except InputError:
        if column.is_time:
            with suppress(InputError):
                return read_bound(text, Field(name=column.name, type="yearmonth"))
        raise
    return moment if ":" in text else moment.removesuffix("T00:00:00")


class _ClauseRow(Row):
    def __init__(self, data: Mapping[str, Any], prefix: str, schema: Schema) -> None:
        names = [column.name for column in schema.columns]
        super().__init__(data, prefix, "Column", dict(zip(names, names, strict=True)))
        self._schema = schema
        self.wanted: Any = None
        if self.chosen in names:
            # Named for the column, so that what was ticked or typed for one is not taken for the next.
            self._suffix = f"-{names.index(self.chosen) + 1}"
            self.fields |= {name + self._suffix: field for name, field in _controls(self.chosen, schema).items()}

    def clean(self) -> None:
        if self.errors or not self.chosen:
            return
        given = {name.removesuffix(self._suffix): value for name, value in self.cleaned_data.items()}
        try:
            self.wanted = _wanted(self._schema[self.chosen], given)
            parse_condition({self.chosen: self.wanted}, self._schema)
        except InputError as error:
            self.add_error(FIRST, str(error))


def _controls(name: str, schema: Schema) -> dict[str, forms.Field]:
    column = schema[name]
    if not column.is_category:
        ends = {
            end: _EndField(
                column, label=end.capitalize(), widget=forms.TextInput({"placeholder": _end(name, at, schema)})
            )
            for end, at in zip(_ENDS, schema.limits(name), strict=True)
        }
        return {**ends, "missing": forms.BooleanField(label="Only rows where it is missing", required=False)}
    labels = dict(column.category_labels)
    values = {
        value: f"{value} ({labels[name]})" if name in labels else value
        for name, value in zip(column.categories, column.categories_alone, strict=True)
    }
    return {
        "keep": forms.ChoiceField(label="Keep", choices={"": "Those ticked", "rest": "All the others"}, required=False),
        "values": forms.MultipleChoiceField(
            label="Values", choices=values, widget=forms.CheckboxSelectMultiple, required=False
        ),
        "missing": forms.BooleanField(label="Missing", required=False),
    }


def _end(name: str, place: float, schema: Schema) -> str:
    return str(schema.spell(name, place)).removesuffix(".0").replace("T", " ") if schema[name].is_declared else ""


def _wanted(column: Field, given: Mapping[str, Any]) -> Any:
    if column.is_category:
        if not (ticked := {*given["values"], *[None] * given["missing"]}):
            raise InputError("Tick at least one of its values.")
        keeps_ticked = not given["keep"]
        if not (kept := [value for value in (*column.categories_alone, None) if (value in ticked) == keeps_ticked]):
            raise InputError("This would keep no row. Untick a value.")
        return kept
    ends = {end: given[end] for end in _ENDS if given[end] is not None}
    if ends and given["missing"]:
        raise InputError("A missing value lies in no range. Give a range or tick the box, but not both.")
    if not ends and not given["missing"]:
        raise InputError("Give a minimum, a maximum or both.")
    return ends or None


class ConditionField(RowsField):
    def __init__(self, name: str, schema: Schema, data: Mapping[str, Any], **shared: Any) -> None:
        sent = rows_sent(data, name, MAX_CLAUSES)
        super().__init__(lambda at: _ClauseRow(data, prefix_of(name, at), schema), MAX_CLAUSES, sent, **shared)

    def clean(self, value: Any) -> dict[str, Any]:
        condition = {}
        for row in self.filled_rows():
            if row.chosen in condition:
                raise forms.ValidationError(
                    f'"{row.chosen}" is chosen twice. Say all that you want of it in one place.'
                )
            condition[row.chosen] = row.wanted
        return dict(super().clean(condition))
