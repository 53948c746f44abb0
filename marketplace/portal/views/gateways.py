"""A provider's gateway, and an admin's list of location services."""

from uuid import UUID

from django.conf import settings
from django.shortcuts import get_object_or_404, redirect, render

from marketplace.accounts.roles import require_admin
from marketplace.gateway import sample, services
from marketplace.gateway.counts import counts_of
from marketplace.gateway.models import Gateway
from marketplace.portal.forms.gateways import GatewayForm, LocationServiceForm
from marketplace.portal.forms.members import TokenForm
from marketplace.portal.pages import (
    Request,
    Response,
    done,
    errors_on,
    own_dataset,
    page,
    post_only,
    posted,
    with_secret,
)


@page
def gateway(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    if not (found := Gateway.objects.filter(dataset=dataset).first()):
        return redirect("portal:gateway-settings", pk)
    form, secret = TokenForm(**posted(request)), None
    if form.is_valid():
        with errors_on(form):
            _, secret = services.issue_token(request.user, dataset, form.cleaned_data["name"])
            form = TokenForm()
    table = sample.table_of(found)
    context = {
        "dataset": dataset,
        "gateway": found,
        "form": form,
        "tokens": services.tokens_of(request.user, dataset),
        "counts": counts_of(found),
        "table": table,
        "call": sample.call(found, table, secret),
        "port": settings.STOA_GATEWAY_PORT,
    }
    return with_secret(request, "portal/gateway.html", context, secret)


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
    return render(request, "portal/gateway_settings.html", {"dataset": dataset, "gateway": found, "form": form})


@post_only
def train(request: Request, pk: UUID) -> Response:
    services.train_again(request.user, own_dataset(request, pk))
    return redirect("portal:gateway", pk)


@post_only
def remove(request: Request, pk: UUID) -> Response:
    services.remove(request.user, own_dataset(request, pk))
    return done(request, "The gateway, its predictor and its tokens are removed.", "portal:manage", pk)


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
