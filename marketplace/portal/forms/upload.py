"""A provider's first screen: the file, and the budget of its people."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from marketplace.accounts.models import User
from marketplace.datasets.presets import DEFAULT_PRESET, presets
from marketplace.datasets.queries import catalogue, own_datasets
from marketplace.datasets.repeats import RepeatedFile
from marketplace.ledger.caps import ceilings
from marketplace.ledger.queries import own_ledgers
from marketplace.portal.forms.ground import outline_field, places_field, public_towers_field
from marketplace.portal.forms.number_fields import IntegerField
from marketplace.portal.forms.plain import EncodingForm, data_file, number, paragraph, second_budget
from mechanisms.privacy.budget import DEFAULT_DELTA, Terms

NEW_PEOPLE = "new"
OWN_CAP = "own"


class UploadForm(EncodingForm):
    title = forms.CharField(max_length=200, help_text="Public once the data set is listed.")
    description = paragraph("Description", "Optional, and public too.")
    file = data_file(
        "CSV, Excel, Parquet, JSON Lines, Stata, SPSS, SAS or GPX, plain or packed. No buyer or admin can see it."
    )
    towers = forms.FileField(
        label="Table of towers",
        required=False,
        help_text="Each tower's id, latitude and longitude, for records that name a tower in place of coordinates.",
    )
    public_towers = public_towers_field()
    places = places_field()
    outline = outline_field()
    ledger = forms.ChoiceField(
        label="Is this about the same people as a data set that you already uploaded?",
        widget=forms.RadioSelect,
        help_text="Data sets about the same people must share one budget, or their privacy losses add up unseen.",
    )
    fresh_budget = second_budget()
    preset = forms.ChoiceField(required=False)
    epsilon_cap = number("Lifetime cap (ε)", required=False)
    versions = IntegerField(
        label="Versions that the budget must last",
        required=False,
        help_text="Count this file as one. Each gets an equal part, and you see its ε before you list.",
    )
    delta = number(
        "δ",
        "The chance that the cap fails to hold. The orders above are counted at the default. At 0, fewer fit, "
        "and you must declare every category.",
        required=False,
    )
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
        delta = min(DEFAULT_DELTA, most.delta)
        self.presets = {preset.name: preset for preset in presets(Terms(delta), most.epsilon)}
        chosen = DEFAULT_PRESET if DEFAULT_PRESET in self.presets else next(iter(self.presets), OWN_CAP)
        super().__init__(initial={"preset": chosen, "delta": f"{delta:g}", "schema_from": adopting}, **bound)
        self["preset"].field.choices = [(name, name) for name in (*self.presets, OWN_CAP)]  # type: ignore[attr-defined]
        self.fields["epsilon_cap"].help_text = f"Lower is safer. This node allows up to {float(most.epsilon):g}."
        self.is_repeat = bool(self["fresh_budget"].value())
        """A second budget is offered only for a file that was refused one."""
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

    @property
    def budget(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given["ledger"] == NEW_PEOPLE:
            preset = self.presets.get(given["preset"])
            return {"epsilon_cap": preset.cap if preset else given["epsilon_cap"], "delta": given["delta"] or None}
        return {"ledger": given["ledger"]}

    @contextmanager
    def explaining_repeats(self) -> Iterator[None]:
        try:
            yield
        except RepeatedFile as repeat:
            self.add_error("ledger", f"{repeat.cause} Choose that data set above, so that the two share one budget.")
            self.is_repeat = True
