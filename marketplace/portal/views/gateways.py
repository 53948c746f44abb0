"""A provider's gateway, and an admin's list of location services."""

from uuid import UUID

from django.conf import settings
from django.shortcuts import get_object_or_404, redirect, render

from marketplace.accounts.roles import require_admin
from marketplace.gateway import services
from marketplace.gateway.models import Gateway
from marketplace.portal.forms.gateways import GatewayForm, LocationServiceForm
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, own_dataset, page, post_only, posted
from mechanisms.geo.frame import Box


@page
def gateway(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    if not (found := Gateway.objects.filter(dataset=dataset).first()):
        return redirect("portal:gateway-settings", pk)
    box = Box.of(dataset.require_schema())
    middle = {"latitude": (box.south + box.north) / 2, "longitude": (box.west + box.east) / 2}
    context = {"dataset": dataset, "gateway": found, "port": settings.STOA_GATEWAY_PORT, **middle}
    return render(request, "portal/gateway.html", context)


@page
def set_up(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    services.require_mobility(request.user, dataset)
    found = Gateway.objects.filter(dataset=dataset).first()
    form = GatewayForm(request.user, dataset, found, **posted(request))
    if form.is_valid():
        with errors_on(form):
            services.set_up(request.user, dataset, **form.cleaned_data)
            return done(request, "The settings are saved, and take effect within seconds.", "portal:gateway", pk)
    lead = (
        "It finds places for your own app's users without showing a location server where they are. "
        "Its guarantee is k-anonymity, not differential privacy, so buyers cannot call it."
    )
    return form_page(request, form, f"Gateway of {dataset}", "Save" if found else "Set up the gateway", lead)


@post_only
def train(request: Request, pk: UUID) -> Response:
    services.train_again(request.user, own_dataset(request, pk))
    return redirect("portal:gateway", pk)


@post_only
def remove(request: Request, pk: UUID) -> Response:
    services.remove(request.user, own_dataset(request, pk))
    return done(request, "The gateway and its predictor are removed.", "portal:manage", pk)


@page
def location_services(request: Request) -> Response:
    require_admin(request.user)
    form = LocationServiceForm(**posted(request))
    if form.is_valid():
        with errors_on(form):
            service = services.allow_service(request.user, **form.cleaned_data)
            return done(request, f"Providers can now choose {service}.", "portal:location-services")
    context = {"form": form, "services": services.allowed_services(request.user)}
    return render(request, "portal/location_services.html", context)


@post_only
def withdraw_service(request: Request, pk: UUID) -> Response:
    service = get_object_or_404(services.allowed_services(request.user), pk=pk)
    services.withdraw_service(request.user, service)
    return done(request, f"Gateways stop calling {service} within seconds.", "portal:location-services")
