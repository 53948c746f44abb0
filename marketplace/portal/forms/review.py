"""The last screen before a listing is charged: domains at risk, and what the provider must confirm."""

import hashlib
import json
from decimal import Decimal
from typing import Any

from django import forms

from marketplace.datasets.models import Upload
from marketplace.datasets.outlook import Outlook, Risk
from marketplace.portal.forms.number_fields import FloatField
from marketplace.portal.forms.schema import DomainForm
from mechanisms.schema.fields import MAX_LISTING_SHARE
from mechanisms.schema.model import Schema
from mechanisms.wording import listed


class RiskForm(DomainForm):
    declare = forms.BooleanField(label="Declare these, and make them public", required=False)

    def __init__(self, risk: Risk, **bound: Any) -> None:
        super().__init__(risk.field, risk.suggestion, {}, **bound)
        self.risk = risk

    @property
    def is_chosen(self) -> bool:
        """Typing a domain of one's own declares it, ticked or not."""
        return self.is_bound and bool(self["declare"].value() or self._is_retyped)

    @property
    def _is_retyped(self) -> bool:
        names = ["categories"] if self.column.is_category else ["minimum", "maximum"]
        typed = {name: str(self[name].value() or "").split() for name in names}
        shown = {name: "" if self.initial[name] is None else str(self.initial[name]) for name in names}
        return any(typed[name] and typed[name] != shown[name].split() for name in names)


class ReviewForm(forms.Form):
    reviewed = forms.CharField(widget=forms.HiddenInput)
    listing_share = FloatField(
        label="Share of the budget for finding domains (%)",
        required=False,
        one_percent=Decimal(1),
        min_value=0.1,
        max_value=100 * MAX_LISTING_SHARE,
        help_text="If empty, it follows from the number of people. Four times the share names categories half as big.",
    )
    one_row_each = forms.BooleanField(label="I confirm that each row is a different person", required=False)
    names_are_public = forms.BooleanField(required=False)
    accept_losses = forms.BooleanField(label="List it even though columns may be left out", required=False)

    def __init__(self, upload: Upload, outlook: Outlook, **bound: Any) -> None:
        schema = upload.schema
        reviewed = hashlib.sha256(json.dumps([schema.to_dict(), str(outlook.epsilon)]).encode()).hexdigest()
        share = schema.privacy.listing_share
        super().__init__(initial={"reviewed": reviewed, "listing_share": share and round(100 * share, 4)}, **bound)
        self._schema, self._refusal = schema, outlook.refusal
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
        if schema.mobility or outlook.refusal or not outlook.may_lose_columns:
            del self.fields["accept_losses"]

    @property
    def is_stale(self) -> bool:
        """Whether the schema or its cost changed after this form was shown, as in another tab."""
        return self.is_bound and self.data.get("reviewed") != self.initial["reviewed"]

    @property
    def confirmations(self) -> list[forms.BoundField]:
        return [self[name] for name, field in self.fields.items() if isinstance(field, forms.BooleanField)]

    @property
    def changes_the_cost(self) -> bool:
        return any(form.is_chosen for form in self.risks) or "listing_share" in self.changed_data

    def with_changes(self) -> Schema | None:
        """None while a field has an error."""
        chosen = [form for form in self.risks if form.is_chosen]
        domains = {form.column.name: form.declared(form.column.type) for form in chosen if form.is_valid()}
        if any(form.errors for form in (self, *chosen)):
            return None
        fields = [
            field.model_dump() | {"constraints": domains[field.name]} if field.name in domains else field
            for field in self._schema.fields
        ]
        percent = self.cleaned_data["listing_share"]
        privacy = dict(self._schema.privacy) | {"listing_share": percent and round(percent / 100, 6)}
        return Schema.parse(dict(self._schema) | {"fields": fields, "privacy": privacy})

    def confirmed(self) -> Schema | None:
        """The schema to list, once all that needs a tick has one."""
        if self._refusal:
            self.add_error(None, "Listing would fail as it stands, so nothing was charged. The cause is below.")
        for field in self.confirmations:
            if not field.value():
                self.add_error(field.name, "Tick this to list the data set.")
        if not self.is_valid():
            return None
        privacy = dict(self._schema.privacy) | {"each_row_is_a_person": not self._schema.person}
        return Schema.parse(dict(self._schema) | {"privacy": privacy})
