"""The portal's plain forms. They gather text; the services hold the rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings

from marketplace.accounts.models import User
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.repeats import RepeatedFile
from marketplace.datasets.services import sheets_of
from marketplace.portal.forms.ground import public_towers_field
from marketplace.portal.forms.number_fields import NumberText
from marketplace.portal.templatetags.portal import exact
from mechanisms.ingest.cells.source import ENCODINGS

_ONLY_NEW = "only_new"


def number(label: str, help_text: str = "", required: bool = True) -> forms.CharField:
    return NumberText(label=label, help_text=help_text, required=required)


def fraction(label: str, help_text: str = "") -> forms.CharField:
    """A number in which 50% is 0.5."""
    return NumberText(label=label, help_text=help_text, one_percent=Decimal("0.01"))


def second_budget() -> forms.BooleanField:
    return forms.BooleanField(
        label="Open a second budget for this file anyway",
        required=False,
        help_text="Its people could then lose both caps together, which is more than either listing promises.",
    )


def paragraph(label: str, help_text: str = "", required: bool = False) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=required, widget=forms.Textarea({"rows": 3}))


def data_file(help_text: str) -> forms.FileField:
    widget = forms.FileInput({"data-most-bytes": settings.STOA_MAX_UPLOAD_BYTES})  # so that the browser refuses at once
    return forms.FileField(label="Data file", help_text=help_text, widget=widget)


class EncodingForm(forms.Form):
    encoding = forms.ChoiceField(
        choices=ENCODINGS, required=False, help_text="Of a text file. Excel's plain CSV is often Windows-1252."
    )


class OpeningForm(EncodingForm):
    """For a file that has arrived, so that its sheets are known."""

    field_order = ["sheet"]

    sheet = forms.ChoiceField(
        required=False,
        help_text="The workbook's sheet, or the zip's file, that holds the table.",
        error_messages={"invalid_choice": "Choose one of the sheets that are now in this list."},
    )

    def __init__(self, user: User, upload: Upload, **bound: Any) -> None:
        super().__init__(initial={"encoding": upload.encoding, "sheet": upload.sheet}, **bound)
        sheets = sheets_of(user, upload, self.data.get("sheet", ""))
        self["sheet"].field.choices = [("", "Choose…"), *zip(sheets, sheets, strict=True)]  # type: ignore[attr-defined]
        if len(sheets) < 2:
            del self.fields["sheet"]

    @property
    def picks(self) -> dict[str, Any]:
        return {"sheet": ""} | self.cleaned_data


class OfferForm(forms.Form):
    title = forms.CharField(max_length=200)
    description = paragraph("Description")
    base_price = number("Base price", "Credits for each order.")
    price_per_epsilon = number("Price for each ε", "Credits, on top of the base price.")
    max_order_epsilon = number("Largest order (ε)", "The most that one order may ask for.")
    buyer_share = fraction("One buyer's share", "The part of the budget that one organisation may use: 0.5 is half.")
    approval = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[
            (Dataset.Approval.MANUAL, "I approve each order"),
            (Dataset.Approval.AUTOMATIC, "Orders within the limits run at once"),
        ],
    )
    licence = paragraph("Licence", "A buyer accepts this with each order.", required=True)
    shared = forms.BooleanField(
        label="Share with this node's peers",
        required=False,
        help_text="Their buyers can then see the listing and order within these limits. The data stays on this node.",
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        initial = {name: getattr(dataset, name) for name in self.base_fields}
        initial |= {name: exact(initial[name]) for name in ("max_order_epsilon", "buyer_share")}
        super().__init__(initial=initial, **bound)


class VersionForm(EncodingForm):
    field_order = ["file", "encoding"]

    file = data_file("With the same columns as before. Of several sheets, you can choose one once it has arrived.")
    towers = forms.FileField(label="Table of towers", required=False, help_text="Optional: the last one is kept.")
    public_towers = public_towers_field()
    mode = forms.ChoiceField(
        label="What does it hold?",
        widget=forms.RadioSelect,
        choices=[
            (Upload.Mode.APPEND, "More rows, to append"),
            (_ONLY_NEW, "Old rows and new ones, of which to append the new"),
            (Upload.Mode.REPLACE, "All rows, to replace the old"),
        ],
    )
    period_end = forms.CharField(
        label="Extend the period until",
        required=False,
        widget=forms.TextInput({"type": "date"}),
        help_text="Optional, and public. Buyers can order the days since the last version alone. "
        "If the file runs past the published period, its review suggests a day.",
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        super().__init__(**bound)
        self.initial["encoding"] = dataset.last_file.encoding
        if dataset.schema and not any(field.has_period for field in dataset.schema.columns):
            del self.fields["period_end"]
        if not dataset.uploads.exclude(towers_key="").exists():
            del self.fields["towers"], self.fields["public_towers"]
        if self.data.get("fresh_budget"):
            self.fields["fresh_budget"] = second_budget()

    @property
    def version(self) -> dict[str, Any]:
        only_new = self.cleaned_data["mode"] == _ONLY_NEW
        return self.cleaned_data | ({"mode": Upload.Mode.APPEND, "only_new": True} if only_new else {})

    @contextmanager
    def explaining_repeats(self) -> Iterator[None]:
        """A second budget is offered only for a file that was refused one."""
        try:
            yield
        except RepeatedFile as repeat:
            self.add_error("file", f"{repeat.cause} Add it to a data set on that ledger instead.")
            self.fields["fresh_budget"] = second_budget()


class VersionChoiceForm(forms.Form):
    number = forms.IntegerField(widget=forms.HiddenInput)
    on_sale = forms.BooleanField(required=False)


class BudgetChoiceForm(forms.Form):
    """For a draft whose people are on another ledger."""

    budget = forms.ChoiceField(
        label="Which budget should this data set use?",
        widget=forms.RadioSelect,
        choices={"shared": "Share that data set's budget", "fresh": "Open a second budget anyway"},
        help_text="With two budgets, these people could lose both caps together, which neither listing promises.",
    )
