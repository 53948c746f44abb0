"""Whether a draft is location data, and which column plays each role."""

from typing import Any
from zoneinfo import available_timezones

from django import forms

from marketplace.datasets.models import Upload
from mechanisms.ingest.proposal import Proposal

ROLE_TYPES = {"time": "datetime", "latitude": "number", "longitude": "number", "mode": "string"}
_COORDINATES = ("latitude", "longitude")
_ZONES = sorted(available_timezones() - {"localtime", "Factory"})


class MobilityForm(forms.Form):
    is_mobility = forms.BooleanField(
        label="This is location data: each row says where a person was, and when",
        required=False,
        help_text="Location data keeps only the person and the columns that are chosen here.",
    )
    time = forms.ChoiceField(required=False)
    latitude = forms.ChoiceField(required=False)
    longitude = forms.ChoiceField(required=False)
    tower = forms.ChoiceField(required=False, help_text="Its ids are looked up in your table of towers.")
    timezone = forms.ChoiceField(
        label="Time zone",
        required=False,
        choices=[("", "Choose…"), *((zone, zone) for zone in _ZONES)],
        help_text="Where the people are. Times that name no zone are read in it.",
    )
    mode = forms.ChoiceField(label="Mode of travel", required=False, help_text="Optional, such as walk or bus.")

    def __init__(self, upload: Upload, proposal: Proposal | None, columns: list[str], **bound: Any) -> None:
        if upload.schema_json:
            initial = upload.schema_json.get("mobility", {})
        else:
            initial = dict(proposal.suggested_mobility or {}) if proposal else {}
        super().__init__(initial=initial | {"is_mobility": bool(initial or upload.towers_key)}, **bound)
        for role in (*ROLE_TYPES, "tower"):
            blank = "None" if role == "mode" else "Choose…"
            self.fields[role].choices = [("", blank), *((name, name) for name in columns)]  # type: ignore[attr-defined]
        self.lacks_towers = "tower" in initial and not upload.towers_key
        self.from_towers: list[str] = []
        """The columns that the table of towers adds to the file's."""
        if upload.towers_key:
            self.from_towers = [initial.get(role, role) for role in _COORDINATES]
            for role, name in zip(_COORDINATES, self.from_towers, strict=True):
                self.initial[role] = name
                self.fields[role] = forms.CharField(widget=forms.HiddenInput, disabled=True)
        else:
            del self.fields["tower"]
        for role, kind in ROLE_TYPES.items():
            self.fields[role].widget.attrs["data-type"] = kind

    def clean(self) -> None:
        if not self.cleaned_data["is_mobility"]:
            return
        taken = set(self.from_towers)
        for role, chosen in list(self.cleaned_data.items()):
            if role == "is_mobility" or self.fields[role].disabled or (role == "mode" and not chosen):
                continue
            if not chosen:
                self.add_error(role, "Location data needs this. Choose one.")
            elif chosen in taken:
                self.add_error(role, "This column has another role already. Choose a different one.")
            taken.add(chosen)

    @property
    def roles(self) -> dict[str, str]:
        """The schema's `mobility`, which is empty for a table."""
        given = dict(self.cleaned_data)
        return {role: chosen for role, chosen in given.items() if chosen} if given.pop("is_mobility") else {}
