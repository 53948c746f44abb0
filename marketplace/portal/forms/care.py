"""Forms for a data set that is listed."""

from decimal import Decimal
from typing import Any

from django import forms

from marketplace.datasets.models import Dataset
from marketplace.portal.forms.number_fields import DecimalField, IntegerField
from marketplace.portal.forms.plain import number, paragraph


class ReserveForm(forms.Form):
    share = DecimalField(
        label="Share to hold back (%)",
        min_value=Decimal(0),
        max_value=Decimal(100),
        decimal_places=2,
        one_percent=Decimal(1),
        help_text="Of the whole budget. 0 frees it all for orders.",
    )


class PaceForm(forms.Form):
    versions = IntegerField(
        label="Versions that the budget must last",
        help_text="Count the newest as one. A file each month for two years is 24.",
    )
    epsilon = number(
        "ε for each version",
        "Optional. Left empty, the versions share all that is left. Less leaves some for other orders and data sets.",
        required=False,
    )


class PeopleForm(forms.Form):
    people = forms.CharField(
        label="Ids, one a line",
        required=False,
        widget=forms.Textarea({"rows": 6, "autocomplete": "off", "spellcheck": "false"}),
    )
    file = forms.FileField(
        label="Or a file of ids", required=False, help_text="One id a line, or a table that has the person column."
    )

    def clean_people(self) -> list[str]:
        return list(self.cleaned_data["people"].splitlines())


class ErasePeopleForm(PeopleForm):
    retire = forms.BooleanField(
        label="Also retire all that was measured with them",
        required=False,
        help_text="Otherwise those releases stay on sale, and new orders reuse their noisy answers. If you retire "
        "them, buyers can see that, and new orders are charged in full.",
    )


class TitleForm(forms.Form):
    """Before what cannot be undone."""

    title = forms.CharField(
        label="Type the data set's title to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        super().__init__(**bound)
        self._title = dataset.title

    def clean_title(self) -> None:
        if self.cleaned_data["title"].casefold().split() != self._title.casefold().split():
            raise forms.ValidationError(f'Type "{self._title}".')


class CapForm(forms.Form):
    epsilon_cap = number("New cap (ε)")
    reason = paragraph("Reason", "For the admin, if you are raising the cap.")
