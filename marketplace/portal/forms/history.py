"""What a draft's provider says of a person's rows: which column orders them, and which never change."""

from collections.abc import Sequence
from typing import Any

from django import forms

from marketplace.portal.forms.rules import ColumnChoice, kept_column
from mechanisms.schema.model import Schema
from mechanisms.schema.statements import History


class HistoryForm(forms.Form):
    prefix = "history"
    fixing = forms.ChoiceField(
        label="Which columns never change for a person?",
        choices={"find": "Find privately", "ticked": "Those ticked, and no others"},
        required=False,
    )

    def __init__(self, stated: History, names: Sequence[str], **bound: Any) -> None:
        initial = {"order": stated.order, "fixing": "find" if stated.fixed is None else "ticked", "fixed": stated.fixed}
        super().__init__(initial=initial, **(bound if "history-fixing" in bound.get("data", ()) else {}))
        self._stated = stated
        self.fields["order"] = ColumnChoice(names, "Which column orders a person's rows?", "Find privately")
        self.fields["fixed"] = forms.MultipleChoiceField(
            label="Fixed columns",
            choices=[(name, name) for name in names],
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )

    def written(self, schema: Schema) -> History:
        """It is of use only if no error was added."""
        if schema.mobility or not schema.person:
            return History()
        if not self.is_bound:
            return self._stated
        given, kept = self.cleaned_data, [field.name for field in schema.columns]
        order = kept_column(self, "order", schema) if given["order"] else None
        fixed = tuple(name for name in dict.fromkeys(given["fixed"]) if name in kept)
        return History(order=order.name if order else None, fixed=fixed if given["fixing"] == "ticked" else None)
