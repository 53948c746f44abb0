"""Whether a draft is location data, and which column plays each role."""

from typing import Any
from zoneinfo import available_timezones

from django import forms
from pydantic.alias_generators import to_snake

from marketplace.datasets.models import Upload
from mechanisms.ingest.proposal import Proposal

END_TYPES = {"end_time": "datetime", "end_latitude": "number", "end_longitude": "number"}
ROLE_TYPES = {"time": "datetime", "latitude": "number", "longitude": "number", "mode": "string", **END_TYPES}
_TOWERS = ("tower", "end_tower")
_COORDINATES = ("latitude", "longitude", "end_latitude", "end_longitude")
_OF_THE_END = (*END_TYPES, "end_tower")
_ZONES = sorted(available_timezones() - {"localtime", "Factory"})


class MobilityForm(forms.Form):
    is_mobility = forms.BooleanField(
        label="This is location data: each row says where a person was, and when",
        required=False,
        help_text="Location data keeps only the person and the columns that are chosen here.",
    )
    is_trips = forms.BooleanField(
        label="Each row is a trip, with a start and an end",
        required=False,
        help_text="The first time and place below are then those of the start.",
    )
    time = forms.ChoiceField(required=False)
    latitude = forms.ChoiceField(required=False)
    longitude = forms.ChoiceField(required=False)
    tower = forms.ChoiceField(required=False, help_text="Its ids are looked up in your table of towers.")
    end_time = forms.ChoiceField(label="End time", required=False)
    end_latitude = forms.ChoiceField(required=False)
    end_longitude = forms.ChoiceField(required=False)
    end_tower = forms.ChoiceField(label="End tower", required=False)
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
        initial = {to_snake(key): name for key, name in initial.items()}
        kind = {"is_mobility": bool(initial or upload.towers_key), "is_trips": "end_time" in initial}
        super().__init__(initial=initial | kind, **bound)
        for role in (*ROLE_TYPES, *_TOWERS):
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
            for role in _TOWERS:
                del self.fields[role]
        for role, needed in ROLE_TYPES.items():
            self.fields[role].widget.attrs["data-type"] = needed
        for role in self.fields.keys() & _OF_THE_END:
            self.fields[role].widget.attrs["data-end"] = True

    def clean(self) -> None:
        if not self.cleaned_data["is_mobility"]:
            return
        taken = set(self.from_towers)
        for role, chosen in self._asked().items():
            if self.fields[role].disabled or (role == "mode" and not chosen):
                continue
            if not chosen:
                self.add_error(role, "Location data needs this. Choose one.")
            elif chosen in taken:
                self.add_error(role, "This column has another role already. Choose a different one.")
            taken.add(chosen)

    @property
    def roles(self) -> dict[str, str]:
        """The schema's `mobility`, which is empty for a table."""
        chosen = {role: name for role, name in self._asked().items() if name}
        return chosen if self.cleaned_data["is_mobility"] else {}

    def _asked(self) -> dict[str, str]:
        unasked = ("is_mobility", "is_trips", *(() if self.cleaned_data["is_trips"] else _OF_THE_END))
        return {role: chosen for role, chosen in self.cleaned_data.items() if role not in unasked}
