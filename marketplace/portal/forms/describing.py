"""What a provider says and shows of a listing."""

from typing import Any
from uuid import UUID

from django import forms

from marketplace.datasets.describing import MAX_NOTE, MAX_TAGS
from marketplace.datasets.models import Dataset
from marketplace.orders import exhibits
from marketplace.orders.models import Release
from marketplace.portal.forms.plain import paragraph
from marketplace.portal.pages import PAGE_SIZE
from marketplace.portal.templatetags.options import its_options
from marketplace.portal.templatetags.portal import exact, product_title


def _day(label: str) -> forms.CharField:
    help_text = "Leave it blank to follow the public schema."
    return forms.CharField(label=label, required=False, help_text=help_text, widget=forms.TextInput({"type": "date"}))


class DescriptionForm(forms.Form):
    description = paragraph("Description", "What the data is, who is in it, and how it was gathered.")
    tags = forms.CharField(required=False, help_text=f"Up to {MAX_TAGS}, with commas between: health, survey.")
    update_frequency = forms.ChoiceField(
        label="How often it is updated", required=False, choices=[("", "Not stated"), *Dataset.Frequency.choices]
    )
    first_day = _day("First day of its period")
    last_day = _day("Last day of its period")
    public = forms.BooleanField(
        label="Show this listing to visitors who are not signed in",
        required=False,
        help_text="Anyone who can reach this site then sees your name, these words, the noisy count of people, the "
        "price, the licence, the columns with their domains, and your charts. Ordering still takes an account.",
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        initial = {name: getattr(dataset, name) for name in self.base_fields}
        super().__init__(initial=initial | {"tags": ", ".join(dataset.tags)}, **bound)


class ColumnNotesForm(forms.Form):
    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        super().__init__(**bound)
        self._columns = dataset.columns
        for at, column in enumerate(self._columns):
            for key, most in MAX_NOTE.items():
                text = " ".join(getattr(column, key).split())
                self.fields[f"{key}_{at}"] = forms.CharField(
                    label=f"{key.capitalize()} of {column.name}",
                    required=False,
                    initial=text,
                    max_length=max(most, len(text)),  # a schema's may be longer
                )

    @property
    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[f"{key}_{at}"] for key in MAX_NOTE] for at in range(len(self._columns))]

    @property
    def changes(self) -> dict[str, dict[str, str]] | None:
        changed: dict[str, dict[str, str]] = {}
        for name in self.changed_data:
            key, at = name.split("_")
            changed.setdefault(self._columns[int(at)].name, {})[key] = self.cleaned_data[name]
        return changed or None


class ChartsForm(forms.Form):
    listing = forms.BooleanField(
        label="Show the noisy counts from listing",
        required=False,
        help_text="These found the categories and bounds that you did not declare. No buyer paid for them.",
    )
    releases = forms.TypedMultipleChoiceField(
        label="Show charts of these releases",
        required=False,
        coerce=UUID,
        widget=forms.CheckboxSelectMultiple,
        help_text="A buyer paid for each of these. Whoever sees the listing gets the charted figures for nothing, "
        "which for a small release of statistics is all of it.",
        error_messages={"invalid_choice": "One of these releases is no longer on sale. Choose from this list."},
    )

    def __init__(self, dataset: Dataset, **bound: Any) -> None:
        sources = [exhibit.release for exhibit in exhibits.shown(dataset)]
        chosen = [release for release in sources if release]
        super().__init__(initial={"listing": None in sources, "releases": [each.pk for each in chosen]}, **bound)
        offered = dict.fromkeys([*chosen, *exhibits.releases_to_show(dataset)[:PAGE_SIZE]])
        releases: Any = self.fields["releases"]
        releases.choices = [(release.pk, _named(release)) for release in offered]
        if not offered:
            del self.fields["releases"]
        if not exhibits.charts_of_listing(dataset):
            del self.fields["listing"]


def _named(release: Release) -> str:
    made = f"{product_title(release.product)} at ε = {exact(release.epsilon)}, of version {release.version.number}"
    return f"{made} ({options})" if (options := its_options(release)) else made
