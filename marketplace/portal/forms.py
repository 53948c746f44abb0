"""The portal's plain forms. They gather text; the services hold the rules."""

from typing import Any

from django import forms

from marketplace.accounts.models import User
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.queries import catalogue, own_datasets
from marketplace.federation.models import Peer
from marketplace.ledger.caps import ceilings
from marketplace.ledger.queries import own_ledgers
from marketplace.portal.templatetags.portal import exact
from mechanisms.data.source import ENCODINGS
from mechanisms.privacy.budget import DEFAULT_DELTA

NEW_PEOPLE = "new"
DEFAULT_CAP = 4
MAX_SCHEMA_BYTES = 10**7


def number(label: str, help_text: str = "", required: bool = True) -> forms.CharField:
    widget = forms.TextInput({"inputmode": "decimal"})
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


def paragraph(label: str, help_text: str = "", required: bool = False) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=required, widget=forms.Textarea({"rows": 3}))


class OpeningForm(forms.Form):
    encoding = forms.ChoiceField(
        choices=ENCODINGS, required=False, help_text="Of a text file. Excel's plain CSV is often Windows-1252."
    )
    sheet = forms.CharField(required=False, help_text="Of a workbook with several: the name on its tab.")

    def start_from(self, upload: Upload) -> None:
        self.initial.update(encoding=upload.encoding, sheet=upload.sheet)


class UploadForm(OpeningForm):
    title = forms.CharField(max_length=200, help_text="Public once the data set is listed.")
    description = paragraph("Description", "Optional, and public too.")
    file = forms.FileField(
        label="Data file",
        help_text="CSV, gzipped CSV, xlsx, Parquet, GPX, or a zip of tracks. No buyer or admin can see it.",
    )
    towers = forms.FileField(
        label="Table of towers",
        required=False,
        help_text="Each tower's id, latitude and longitude, for records that name a tower in place of coordinates.",
    )
    places = forms.FileField(
        label="Table of public places",
        required=False,
        help_text="Latitude, longitude, name and category. Buyers of caches get these as they are, so list no homes.",
    )
    ledger = forms.ChoiceField(
        label="Is this about the same people as a data set that you already uploaded?",
        widget=forms.RadioSelect,
        help_text="Data sets about the same people must share one budget, or their privacy losses add up unseen.",
    )
    epsilon_cap = number(
        "Lifetime cap (ε)",
        "The most privacy that these people can ever lose, over all buyers. Lower is safer; higher allows more and "
        "better releases. You can lower it at any time, but raising it takes an admin's consent.",
        required=False,
    )
    delta = number("δ", "The chance that the cap fails to hold. At 0, you must declare every category.", required=False)
    schema = forms.FileField(
        label="Schema file", required=False, help_text="A Frictionless Table Schema, in place of the next step."
    )
    schema_from = forms.ChoiceField(
        label="Adopt a listing's schema",
        required=False,
        help_text="Buyers can then order one release from both. Your file needs its columns, and takes its domains.",
    )

    def __init__(self, user: User, adopting: str = "", **bound: Any) -> None:
        most = ceilings()
        initial = {"epsilon_cap": f"{min(DEFAULT_CAP, most.epsilon):g}", "delta": f"{min(DEFAULT_DELTA, most.delta):g}"}
        super().__init__(initial=initial, **bound)
        self.initial["schema_from"] = adopting
        listed = catalogue().order_by("title").values_list("pk", "title", "provider__peer__name")
        models = [(str(pk), f"{title}, at {node}" if node else title) for pk, title, node in listed]
        self["schema_from"].field.choices = [("", "None"), *models]  # type: ignore[attr-defined]
        titles: dict[object, list[str]] = {}
        for ledger_id, title in own_datasets(user).values_list("ledger", "title"):
            titles.setdefault(ledger_id, []).append(title)
        # A ledger that has spent stays on offer after its data set is discarded.
        shared = [
            (str(ledger.pk), f"Yes: {', '.join(titles.get(ledger.pk, ['a discarded data set']))}")
            for ledger in own_ledgers(user)
            if ledger.pk in titles or ledger.spent_units
        ]
        self["ledger"].field.choices = [(NEW_PEOPLE, "No, these are other people"), *shared]  # type: ignore[attr-defined]
        if not shared:
            self.initial["ledger"] = NEW_PEOPLE

    def clean_schema(self) -> bytes | None:
        file = self.cleaned_data["schema"]
        if file and file.size > MAX_SCHEMA_BYTES:
            raise forms.ValidationError("This is too large to be a schema. Choose a JSON file of at most 10 MB.")
        return file.read() if file else None

    @property
    def budget(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given["ledger"] == NEW_PEOPLE:
            return {"epsilon_cap": given["epsilon_cap"], "delta": given["delta"] or None}
        return {"ledger": given["ledger"]}


class OfferForm(forms.Form):
    title = forms.CharField(max_length=200)
    description = paragraph("Description")
    base_price = number("Base price", "Credits for each order.")
    price_per_epsilon = number("Price for each ε", "Credits, on top of the base price.")
    max_order_epsilon = number("Largest order (ε)", "The most that one order may ask for.")
    buyer_share = number("One buyer's share", "The part of the budget that one organisation may use: 0.5 is half.")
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


class VersionForm(OpeningForm):
    field_order = ["file", "encoding", "sheet"]

    file = forms.FileField(label="Data file", help_text="With the same columns as before.")
    towers = forms.FileField(label="Table of towers", required=False, help_text="Optional: the last one is kept.")
    mode = forms.ChoiceField(
        label="What does it hold?",
        widget=forms.RadioSelect,
        choices=[(Upload.Mode.APPEND, "More rows, to append"), (Upload.Mode.REPLACE, "All rows, to replace the old")],
    )
    period_end = forms.CharField(
        label="Extend the period until",
        required=False,
        widget=forms.TextInput({"type": "date"}),
        help_text="Optional, and public. Dates after the published period count as its last day.",
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        super().__init__(**bound)
        if dataset.schema and dataset.schema.mobility:
            self.fields["period_end"].help_text = "Public. Records after the published period are dropped."
        if not dataset.uploads.exclude(towers_key="").exists():
            del self.fields["towers"]


class CapForm(forms.Form):
    epsilon_cap = number("New cap (ε)")
    reason = paragraph("Reason", "For the admin, if you are raising the cap.")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="Name of the new token", help_text="Such as where it will be used.")


class OrganisationForm(forms.Form):
    name = forms.CharField(max_length=200)


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    provider = forms.BooleanField(label="Provider: uploads and sells", required=False)
    buyer = forms.BooleanField(label="Buyer: orders and downloads", required=False)


class TopUpForm(forms.Form):
    amount = number("Credits")
    memo = forms.CharField(max_length=300, required=False, help_text="Optional, such as an invoice number.")


class PeerForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What this node's catalogue calls it.")
    address = forms.CharField(max_length=300, help_text="Such as https://stoa.example.org.")
    share = number(
        "Share of a budget", "The part of any budget here that all its buyers together may use: 0.5 is half."
    )


class NewPeerForm(PeerForm):
    field_order = ["name", "address", "public_key"]

    public_key = forms.CharField(help_text="From that node's Peers page.")

    def __init__(self, **bound: Any) -> None:
        super().__init__(initial={"share": exact(Peer().share)}, **bound)


class CeilingsForm(forms.Form):
    epsilon = number("Highest cap (ε)")
    delta = number("Highest δ")
