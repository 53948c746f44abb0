"""What a provider makes public about the land."""

from typing import Any

from django import forms

from marketplace.datasets import ground
from marketplace.datasets.models import Dataset


def places_field() -> forms.FileField:
    return forms.FileField(
        label="Table of public places",
        required=False,
        help_text="Latitude, longitude, name and category. Buyers see it as it is, and made-up records lie on its "
        "places. Never make it from your private records: that would give away where people were.",
    )


def outline_field() -> forms.FileField:
    return forms.FileField(
        label="Outline of the area",
        required=False,
        help_text="GeoJSON polygons from a public map, such as a city's districts, and never drawn around your "
        "records. Buyers see it, and made-up records stay inside it. People outside it are left out of the copy, "
        "so cover all the land that matters.",
    )


def public_towers_field() -> forms.BooleanField:
    return forms.BooleanField(
        label="The table of towers is public",
        required=False,
        help_text="Buyers then see where the towers are, but not their ids, and made-up records lie on them in place "
        "of any places. Tick it only for a whole network's table, and never for one made from your private records.",
    )


class GroundForm(forms.Form):
    places = places_field()
    remove_places = forms.BooleanField(label="Remove the table of places", required=False)
    outline = outline_field()
    remove_outline = forms.BooleanField(label="Remove the outline", required=False)
    public_towers = public_towers_field()
    new_towers = forms.BooleanField(
        label="Make the newest table of towers public too",
        required=False,
        help_text="A later version brought it. Made-up records still lie on the earlier one.",
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        super().__init__(initial={"public_towers": bool(dataset.towers_key)}, **bound)
        for name in ("places", "outline"):
            if getattr(dataset, f"{name}_key"):
                self.fields[name].label = f"New {str(self.fields[name].label).lower()}, to replace the one in use"
            else:
                del self.fields[f"remove_{name}"]
        if not (in_use := ground.towers_in_use(dataset)):
            del self.fields["public_towers"]
        if dataset.towers_key in ("", in_use):
            del self.fields["new_towers"]

    @property
    def changes(self) -> dict[str, Any]:
        """A box that was left ticked publishes no newer table."""
        given = dict(self.cleaned_data)
        if not given.pop("new_towers", False) and "public_towers" not in self.changed_data:
            given.pop("public_towers", None)
        return given
