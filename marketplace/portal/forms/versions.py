"""Forms for a version that waits at its review, and for widening domains."""

from typing import Any

from django import forms

from marketplace.datasets.models import Upload
from marketplace.portal.forms.typed_bounds import read_bound, shown_bound
from mechanisms.errors import InputError
from mechanisms.ingest.versions.concerns import Concern, Kind
from mechanisms.ingest.versions.widening import merged
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_ENDS = ("minimum", "maximum")
_DECLARE, _ACCEPT = "declare", "accept"
_REMEDIES: dict[str, dict[str, Any]] = {
    "only_new": {"only_new": True},
    "replace": {"mode": Upload.Mode.REPLACE},
    "append": {"mode": Upload.Mode.APPEND},
    "fresh_budget": {"fresh_budget": True},
}
_AS_IT_IS = {_ACCEPT: "Accept it as it is"}
_APPEND = {"append": "Append these rows to the old ones", _ACCEPT: "Replace the old rows all the same"}
_CHOICES = {
    Kind.LATE: {_DECLARE: "Extend the period, and make that public", **_AS_IT_IS},
    Kind.GAP: _AS_IT_IS,
    Kind.EARLY_END: _AS_IT_IS,
    Kind.OUTSIDE: {_DECLARE: "Declare these bounds, and make them public", **_AS_IT_IS},
    Kind.NEW_CATEGORIES: {_DECLARE: "Declare these categories, and make them public", **_AS_IT_IS},
    Kind.MISSING: _AS_IT_IS,
    Kind.HELD_ROWS: {
        "only_new": "Append only the rows that are new",
        "replace": "Replace the old rows with this file",
        _ACCEPT: "Append every row: those that agree only look alike",
    },
    Kind.SHRUNK: _APPEND,
    Kind.OTHER_PEOPLE: _APPEND,
    Kind.REPEATING_IDS: {_ACCEPT: "I confirm that each row is a different person"},
    Kind.SAME_PEOPLE: {"fresh_budget": "Give these people a second budget anyway"},
}


class WiderDomainForm(forms.Form):
    categories = forms.CharField(
        label="Categories to add, one a line", required=False, widget=forms.Textarea({"rows": 3})
    )
    minimum = forms.CharField(label="Lower minimum", required=False)
    maximum = forms.CharField(label="Higher maximum", required=False)

    def __init__(self, column: Field | None, suggestion: dict[str, Any], **bound: Any) -> None:
        """With no column it has no fields."""
        super().__init__(**bound)
        self.column = column
        for name in ("categories", "minimum", "maximum"):
            if column is None or column.is_category != (name == "categories"):
                del self.fields[name]
        self.initial = {end: str(shown_bound(suggestion.get(end, ""), column)) for end in _ENDS} if column else {}
        self.initial["categories"] = "\n".join(suggestion.get("enum", ()))

    @property
    def domains(self) -> dict[str, dict[str, Any]]:
        given = self.cleaned_data
        domain = {end: given[end] for end in _ENDS if given.get(end, "") != ""}
        if names := [line.strip() for line in given.get("categories", "").splitlines() if line.strip()]:
            domain["enum"] = names
        return {self.column.name: domain} if self.column and domain else {}

    def clean(self) -> None:
        for end in _ENDS:
            if self.column and (text := self.cleaned_data.get(end)):
                try:
                    self.cleaned_data[end] = read_bound(text, self.column)
                except InputError as error:
                    self.add_error(end, str(error))


class ConcernForm(WiderDomainForm):
    period_end = forms.DateField(label="Last day", required=False, widget=forms.TextInput({"type": "date"}))
    choice = forms.ChoiceField(
        label="What should happen?", widget=forms.RadioSelect, error_messages={"required": "Choose one."}
    )

    def __init__(self, concern: Concern, schema: Schema, **bound: Any) -> None:
        widens = concern.kind in (Kind.OUTSIDE, Kind.NEW_CATEGORIES) and schema[concern.column].type != "boolean"
        super().__init__(schema[concern.column] if widens else None, concern.domain, **bound)
        self.concern, self._schema = concern, schema
        self["choice"].field.choices = _CHOICES[concern.kind]  # type: ignore[attr-defined]
        self.initial["period_end"] = concern.period_end
        if concern.kind is not Kind.LATE:
            del self.fields["period_end"]

    @property
    def domains(self) -> dict[str, dict[str, Any]]:
        """A last day is for this column alone, and leaves others, such as a date of birth, as they are."""
        if not (day := self.cleaned_data.get("period_end")):
            return super().domains
        extended = self._schema.extended_until(day.isoformat())[self.concern.column]
        return {extended.name: {"maximum": extended.constraints.maximum}}

    def clean(self) -> None:
        if self.cleaned_data.get("choice") == _DECLARE:
            super().clean()
            if not (self.errors or self.domains):
                self.add_error("choice", "Type what to declare, or accept it as it is.")


class VersionReviewForm(forms.Form):
    """Nothing is declared or accepted unless it is chosen."""

    def __init__(self, upload: Upload, schema: Schema, **bound: Any) -> None:
        super().__init__(**bound)
        # By the concern, so that a page from an earlier review cannot answer another question.
        places = {field.name: at for at, field in enumerate(schema.fields)}
        self.concerns = [
            ConcernForm(concern, schema, prefix=f"{concern.kind}{places.get(concern.column, '')}", **bound)
            for concern in upload.concerns
            if concern.kind is not Kind.UNREAD
        ]
        self.why_unread = "".join(concern.problem for concern in upload.concerns if concern.kind is Kind.UNREAD)

    @property
    def may_declare(self) -> bool:
        return any(_DECLARE in _CHOICES[form.concern.kind] for form in self.concerns)

    def remedies(self) -> dict[str, Any] | None:
        if self.why_unread or not all(form.is_valid() for form in self.concerns):
            return None
        chosen: dict[str, Any] = {"accept": [], "domains": {}}
        for form in self.concerns:
            choice = form.cleaned_data["choice"]
            if choice == _ACCEPT:
                chosen["accept"].append(form.concern.key)
            elif choice == _DECLARE:
                chosen["domains"] = merged(chosen["domains"], form.domains)
            else:
                chosen |= _REMEDIES[choice]
        return chosen


class WideningForm(forms.Form):
    def __init__(self, schema: Schema, **bound: Any) -> None:
        super().__init__(**bound)
        self.columns = [
            WiderDomainForm(field, {}, prefix=f"c{at}", **bound)
            for at, field in enumerate(schema.columns)
            if field.type != "boolean"
        ]

    def domains(self) -> dict[str, dict[str, Any]] | None:
        if not all(form.is_valid() for form in (self, *self.columns)):
            return None
        return {name: domain for form in self.columns for name, domain in form.domains.items()}
