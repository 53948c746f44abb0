"""The last screen before a listing is charged: domains at risk, and what the provider must confirm."""

import hashlib
import json
from typing import Any

from django import forms

from marketplace.datasets.models import Upload
from marketplace.datasets.outlook import Outlook, Risk
from marketplace.portal.schema_forms import DomainForm
from mechanisms.data.schema import Schema
from mechanisms.data.wording import listed


class RiskForm(DomainForm):
    declare = forms.BooleanField(label="Declare these, and make them public", required=False)

    def __init__(self, risk: Risk, **bound: Any) -> None:
        super().__init__(risk.field, risk.suggestion, {}, **bound)
        self.risk = risk


class ReviewForm(forms.Form):
    reviewed = forms.CharField(widget=forms.HiddenInput)
    one_row_each = forms.BooleanField(label="I confirm that each row is a different person", required=False)
    names_are_public = forms.BooleanField(required=False)
    accept_losses = forms.BooleanField(label="List it even though columns may be left out", required=False)

    def __init__(self, upload: Upload, outlook: Outlook, **bound: Any) -> None:
        schema = upload.schema
        reviewed = hashlib.sha256(json.dumps([schema.to_dict(), str(outlook.epsilon)]).encode()).hexdigest()
        super().__init__(initial={"reviewed": reviewed}, **bound)
        self._schema = schema
        self.risks = [RiskForm(risk, prefix=f"r{at}", **bound) for at, risk in enumerate(outlook.risks)]
        flags = upload.proposal["drop"] if upload.proposal and not schema.mobility else {}
        self.flagged = {field.name: flags[field.name] for field in schema.columns if field.name in flags}
        if schema.person:
            del self.fields["one_row_each"]
        if upload.proposal and upload.proposal["header_in_doubt"]:
            names = listed([field.name for field in schema.fields])
            self.fields["names_are_public"].label = f"The first row ({names}) names columns, and is no one's data"
        else:
            del self.fields["names_are_public"]
        if schema.mobility:
            self.fields["accept_losses"].label = "Try it, though listing may fail and still spend its charge"
        if not outlook.may_lose_columns:
            del self.fields["accept_losses"]

    @property
    def is_stale(self) -> bool:
        """Whether the schema or its cost changed after this form was shown, as in another tab."""
        return self.is_bound and self.data.get("reviewed") != self.initial["reviewed"]

    @property
    def declares(self) -> bool:
        return any(form["declare"].value() for form in self.risks)

    def with_declarations(self) -> Schema | None:
        ticked = [form for form in self.risks if form["declare"].value()]
        domains = {form.column.name: form.declared(form.column.type) for form in ticked if form.is_valid()}
        if any(form.errors for form in ticked):
            return None
        fields = [
            field.model_dump() | {"constraints": domains[field.name]} if field.name in domains else field
            for field in self._schema.fields
        ]
        return Schema.parse(dict(self._schema) | {"fields": fields})

    def is_confirmed(self) -> bool:
        for name in self.fields:
            if not self[name].value():
                self.add_error(name, "Tick this to list the data set.")
        return self.is_valid()
