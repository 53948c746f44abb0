"""A draft's schema as forms. A domain enters the schema only where the provider chose to declare it."""

from collections.abc import Mapping
from typing import Any

from django import forms

from marketplace.datasets.models import Upload
from marketplace.portal.forms.history import HistoryForm
from marketplace.portal.forms.mobility import END_TYPES, ROLE_TYPES, MobilityForm
from marketplace.portal.forms.number_fields import IntegerField
from marketplace.portal.forms.rules import RulesForm
from marketplace.portal.forms.typed_bounds import read_bound, shown_bound
from marketplace.portal.phrases import TYPE_NAMES
from mechanisms.errors import InputError
from mechanisms.ingest.advice.identifiers import HOLDS_IDS
from mechanisms.ingest.formats.track_paths import RULES
from mechanisms.ingest.proposal import Proposal
from mechanisms.schema.fields import MAX_CATEGORIES, MAX_ROWS_PER_PERSON, Constraints, Field
from mechanisms.schema.model import Schema

ONE_ROW_EACH = "rows"
FIND, DECLARE = "find", "declare"
_ENDS = ("minimum", "maximum")


class DomainForm(forms.Form):
    categories = forms.CharField(label="Categories, one a line", required=False, widget=forms.Textarea({"rows": 4}))
    minimum = forms.CharField(required=False)
    maximum = forms.CharField(required=False)

    def __init__(self, column: Field, shown: Constraints, initial: Mapping[str, Any], **bound: Any) -> None:
        domain = {end: shown_bound(getattr(shown, end), column) for end in _ENDS}
        super().__init__(initial={"categories": "\n".join(shown.enum or ()), **domain, **initial}, **bound)
        self.column, self._shown = column, shown

    def declared(self, kind: str, **spelling: Any) -> dict[str, Any]:
        """The constraints as typed, for a column of type `kind`. `spelling` replaces the column's format or mark."""
        given = self.cleaned_data
        if kind == "string" or (kind == self.column.type and self.column.constraints.enum):
            names = list(dict.fromkeys(_lines(given.get("categories", ""))))
            if not names:
                self.add_error("categories", "Name at least one category, or have them found privately.")
            elif len(names) > MAX_CATEGORIES:
                self.add_error("categories", f"These are {len(names):,} categories. Keep at most {MAX_CATEGORIES:,}.")
            return {"enum": names}
        if not (typed := {end: given[end] for end in _ENDS if given.get(end)}):
            self.add_error("minimum", "Give the bounds, or have them found privately.")
        column, bounds = self.column.model_copy(update={"type": kind, **spelling}), {}
        for end, text in typed.items():
            try:
                bounds[end] = read_bound(text, column) if end in self.changed_data else getattr(self._shown, end)
            except InputError as error:
                self.add_error(end, str(error))
        return bounds


class ColumnForm(DomainForm):
    keep = forms.BooleanField(required=False)
    type = forms.ChoiceField(choices=TYPE_NAMES)
    format = forms.CharField(
        label="Date format",
        required=False,
        widget=forms.TextInput({"list": "formats", "placeholder": "Year first (ISO)"}),
    )
    latest_year = IntegerField(label="Last year that two digits mean", required=False, min_value=100, max_value=9999)
    decimal_char = forms.ChoiceField(
        label="Decimal mark", required=False, choices={"": "Not stated", ".": "Point: 1.5", ",": "Comma: 1,5"}
    )
    domain = forms.ChoiceField(
        label="Categories or bounds",
        choices={FIND: "Find privately", DECLARE: "Declare as public"},
    )

    def __init__(self, column: Field, keep: bool, flag: str, question: str, **bound: Any) -> None:
        initial = {
            "keep": keep,
            "type": column.type,
            "format": column.time_format,
            "latest_year": column.latest_year,
            "decimal_char": column.decimal_char,
            "domain": DECLARE if column.constraints.model_dump(exclude_defaults=True, exclude={"required"}) else FIND,
        }
        super().__init__(column, column.constraints, initial, **bound)
        self.flag, self.question = flag, question

    def described(self, needed_type: str | None = None, has_domain: bool = True) -> dict[str, Any]:
        given = self.cleaned_data | ({"type": needed_type} if needed_type else {})
        declares = has_domain and given["domain"] == DECLARE and given["type"] != "boolean"
        spelling = {"format": given["format"] or "default", "decimal_char": given["decimal_char"] or None}
        spelling["latest_year"] = given["latest_year"] if given["type"] in ("date", "datetime") else None
        domain = self.declared(given["type"], **spelling) if declares else {}
        return self.column.model_dump() | {
            **spelling,
            "type": given["type"],
            "constraints": {"required": self.column.constraints.required, **domain},
            "codes": self.column.codes if given["type"] == self.column.type and not needed_type else (),
        }

    def as_person(self) -> dict[str, Any]:
        return self.column.model_dump(exclude={"constraints", "codes"})


class SchemaForm(forms.Form):
    person = forms.ChoiceField(
        label="Which column tells one person from another?",
        help_text="The guarantee covers a person with all their rows. Releases give this column fresh ids.",
    )
    max_rows = IntegerField(
        label="Most rows for one person",
        required=False,
        min_value=1,
        max_value=MAX_ROWS_PER_PERSON,
        widget=forms.TextInput({"placeholder": "No limit"}),
        help_text="Optional. Left empty, all rows are kept, and each order bounds how much one person counts.",
    )
    missing_values = forms.CharField(
        label="Values that mean missing, one a line",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="An empty cell always does.",
    )

    def __init__(self, upload: Upload, **bound: Any) -> None:
        proposal = Proposal.model_validate(upload.proposal) if upload.proposal else None
        self._base = proposal.schema if proposal and not upload.schema_json else upload.schema
        columns = {field.name: field for field in (*(proposal.schema.fields if proposal else ()), *self._base.fields)}
        drop, advice = (proposal.drop, _advice(proposal)) if proposal else ({}, {})
        self.candidates = proposal.candidates if proposal else []
        self.coordinates = proposal.coordinates if proposal else {}
        self.suggested_person = proposal.suggested_person if proposal else None
        # In case the provider chooses another.
        drop = {name: HOLDS_IDS for name in (self.suggested_person, self._base.person) if name} | drop
        if upload.schema_json:
            kept = {field.name for field in self._base.fields} - {self._base.person}
            person = _person_choice(self._base.person) if self._base.person else ONE_ROW_EACH
        else:
            kept = columns.keys() - drop.keys()
            person = _suggested_choice(proposal) if proposal else ""
        initial = {
            "person": person,
            "max_rows": self._base.privacy.max_rows_per_person,
            "missing_values": "\n".join(filter(None, self._base.missing_values)),
        }
        super().__init__(initial=initial, **bound)
        self["person"].field.choices = [  # type: ignore[attr-defined]
            ("", "Choose…"),
            (ONE_ROW_EACH, "None: each row is a different person"),
            *((_person_choice(name), name) for name in columns),
        ]
        self["person"].help_text += "".join(f" {advice[rule]}" for rule in RULES if rule in advice)
        self.mobility = MobilityForm(upload, proposal, list(columns), **bound)
        columns |= {name: Field(name=name, type="number") for name in self.mobility.from_towers if name not in columns}
        self.columns = [
            ColumnForm(field, name in kept, drop.get(name, ""), advice.get(name, ""), prefix=f"c{at}", **bound)
            for at, (name, field) in enumerate(columns.items())
        ]
        self.history = HistoryForm(self._base.history, list(columns), **bound)
        self.rules = RulesForm(self._base, list(columns), **bound)

    def schema(self) -> Schema | None:
        """None while a field has an error, or a rule is being added or removed."""
        if not self.is_bound or self.has_errors or self.rules.edit or not (plain := self._columns_alone()):
            return None
        stated = {"history": self.history.written(plain), "rules": self.rules.written(plain)}
        return None if self.has_errors else Schema.parse(dict(plain) | stated)

    def _columns_alone(self) -> Schema | None:
        given, roles, person, fields = self.cleaned_data, self.mobility.roles, None, []
        needed_types = {roles[role]: kind for role, kind in ROLE_TYPES.items() if role in roles}
        ends = [roles.get(role) for role in END_TYPES]
        for form in self.columns:
            if given["person"] == _person_choice(form.column.name):
                person = form.column.name
                fields.append(form.as_person())
            elif form.column.name in needed_types if roles else form.cleaned_data["keep"]:
                fields.append(form.described(needed_types.get(form.column.name), form.column.name not in ends))
        if roles and (person is None or person in (*needed_types, roles.get("tower"), roles.get("end_tower"))):
            self.add_error("person", "Location data needs a column of its own that tells whose each record is.")
        if not fields:
            self.add_error(None, "Every column is dropped. Keep at least one.")
        if self.has_errors:
            return None
        privacy = dict(self._base.privacy) | {
            "person": person,
            "max_rows_per_person": given["max_rows"] if person and not roles else None,
            "each_row_is_a_person": self._base.privacy.each_row_is_a_person and not person,
        }
        missing = ["", *_lines(given["missing_values"])]
        chosen = {"fields": fields, "missing_values": missing, "privacy": privacy, "mobility": roles or None}
        return Schema.parse(dict(self._base) | chosen | {"history": {}, "rules": ()})

    @property
    def has_errors(self) -> bool:
        return any(form.errors for form in (self, self.mobility, *self.columns, self.history, *self.rules.parts))


def _advice(proposal: Proposal) -> dict[str, str]:
    both = (proposal.questions, proposal.remarks)
    return {name: " ".join(each[name] for each in both if name in each) for texts in both for name in texts}


def _suggested_choice(proposal: Proposal) -> str:
    if proposal.suggested_person:
        return _person_choice(proposal.suggested_person)
    return "" if proposal.needs_answer else ONE_ROW_EACH


def _person_choice(column: str) -> str:
    return f"column:{column}"


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
