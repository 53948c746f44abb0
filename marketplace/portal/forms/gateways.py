"""The forms of a gateway, and of the location services that it may call."""

from typing import Any
from uuid import UUID

from django import forms

from marketplace.accounts.models import User
from marketplace.datasets.models import Dataset
from marketplace.gateway.models import DEFAULT_K, LEAST_K, Gateway
from marketplace.gateway.services import allowed_services, caches_of
from marketplace.portal.forms.number_fields import IntegerField
from marketplace.portal.templatetags.portal import exact
from mechanisms.lbs.anonymizer.messages import MAX_K


class GatewayForm(forms.Form):
    k = IntegerField(
        label="Tiles to hide among (k)",
        initial=DEFAULT_K,
        min_value=LEAST_K,
        max_value=MAX_K,
        help_text="The location server is always asked for at least this many tiles of about 2 km at once.",
    )
    service = forms.TypedChoiceField(
        label="Location server",
        coerce=UUID,
        empty_value=None,
        required=False,
        help_text="An admin can allow more OGC API Features services.",
    )
    cache = forms.TypedChoiceField(
        label="Cache to load",
        coerce=UUID,
        empty_value=None,
        required=False,
        help_text="A location-service cache of this data set. It shows in which tiles people may well be.",
    )

    def __init__(self, user: User, dataset: Dataset, gateway: Gateway | None, **bound: Any) -> None:
        initial = {"k": gateway.k, "service": gateway.service_id, "cache": gateway.cache_id} if gateway else {}
        super().__init__(initial=initial, **bound)
        fields: dict[str, Any] = self.fields
        services = [(service.pk, service.name) for service in allowed_services(user)]
        default = "This data set's table of places" if dataset.places_key else "Choose a service"
        fields["service"].choices = [("", default), *services]
        caches = [
            (release.pk, f"{release.created_at:%-d %b %Y, %H:%M} · ε {exact(release.epsilon)}")
            for release in caches_of(dataset)
        ]
        fields["cache"].choices = [("", "None"), *caches]


class LocationServiceForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Providers choose it by this name.")
    url = forms.CharField(
        label="Address of the collection",
        max_length=500,
        help_text="Such as https://maps.example.org/collections/places. Its features must be points.",
    )
    name_property = forms.CharField(label="Property with a place's name", initial="name", max_length=100)
    category_property = forms.CharField(label="Property with its category", initial="category", max_length=100)
