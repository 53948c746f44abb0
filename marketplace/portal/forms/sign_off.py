"""Who may buy from a data set, and when its raw data is erased."""

from typing import Any

from django import forms

from marketplace.portal.forms.plain import paragraph


class AdmissionForm(forms.Form):
    who = forms.ChoiceField(
        label="Who may buy?",
        widget=forms.RadioSelect,
        choices={"anyone": "Any organisation", "listed": "Only the organisations below"},
    )
    allowed_buyers = paragraph(
        "Organisations, one a line",
        "Write each name in full. Buyers do not see this list. A buyer who is refused is told what to ask you to add, "
        "which for a buyer at a peer includes an id.",
    )
    requires_purpose = forms.BooleanField(label="Require a purpose with each order and subscription", required=False)

    def __init__(self, admission: dict[str, Any], **bound: Any) -> None:
        buyers = admission["allowed_buyers"]
        shown = {"who": "anyone" if buyers is None else "listed", "allowed_buyers": "\n".join(buyers or ())}
        super().__init__(initial=admission | shown, **bound)

    def clean(self) -> None:
        if self.cleaned_data.get("who") == "anyone" and self.cleaned_data.get("allowed_buyers"):
            self.add_error("who", "To use the list, choose “Only the organisations below”. Otherwise empty it.")

    @property
    def buyers(self) -> list[str] | None:
        lines = [line for line in self.cleaned_data["allowed_buyers"].splitlines() if line.strip()]
        return lines if self.cleaned_data["who"] == "listed" else None


class ErasureDateForm(forms.Form):
    date = forms.DateField(
        label="Erase all raw data on",
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="At the start of that day, in UTC. Leave it empty to keep the data until you erase it yourself.",
    )
