"""Setting up gateways, and the list of location services that they may call."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log
from marketplace.accounts import services as accounts
from marketplace.accounts.models import Token, User
from marketplace.accounts.roles import require_admin, require_provider, require_provider_of
from marketplace.core.errors import Conflict, NotFound, validate
from marketplace.datasets.models import Dataset
from marketplace.datasets.services import require_raw_data
from marketplace.gateway.models import DEFAULT_K, Gateway, LocationService, Predictor
from marketplace.jobs import presence
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.orders.models import Release
from mechanisms.errors import InputError
from mechanisms.geo.frame import Box
from mechanisms.lbs import pytorch
from mechanisms.lbs.ogc import collection_url

_CACHE = "lbs-cache"


def allow_service(by: User, name: str, url: str, **properties: str) -> LocationService:
    require_admin(by)
    service = LocationService(name=name, url=collection_url(url), allowed_by=by, **properties)
    validate(service)
    service.save()
    action_log.record(by, "allowed a location service", service)
    return service


def withdraw_service(by: User, service: LocationService) -> None:
    """Gateways that use it refuse queries until their providers choose another server."""
    require_admin(by)
    action_log.record(by, "withdrew a location service", service)
    service.delete()


def allowed_services(user: User) -> QuerySet[LocationService]:
    if not user.is_admin:
        require_provider(user)
    return LocationService.objects.all()


def caches_of(dataset: Dataset) -> QuerySet[Release]:
    return dataset.releases.filter(product=_CACHE)


def gateway_of(user: User, dataset: Dataset) -> Gateway:
    require_provider_of(user, dataset.provider_id)
    if gateway := Gateway.objects.filter(dataset=dataset).first():
        return gateway
    raise NotFound("This data set has no gateway. Set one up first.")


def require_mobility(by: User, dataset: Dataset) -> None:
    require_provider_of(by, dataset.provider_id)
    if not (dataset.schema and dataset.schema.mobility):
        raise Conflict("A gateway needs a listed data set of location records.")


@transaction.atomic
def set_up(
    by: User, dataset: Dataset, k: int = DEFAULT_K, service: UUID | None = None, cache: UUID | None = None
) -> Gateway:
    """Make the data set's gateway and start its training, or replace its settings. It works untrained too."""
    require_mobility(by, dataset)
    dataset.lock()  # so that its table of places is not removed meanwhile
    if Box.of(dataset.require_schema()).east > 180:
        raise InputError("A gateway cannot serve a box that crosses 180°. List each side as a data set of its own.")
    if service and not LocationService.objects.filter(pk=service).exists():
        raise InputError("service is not one that an admin has allowed. Choose one from the list.", "service")
    if not service and not dataset.places_key:
        raise InputError(
            "This data set has no table of places. Add one, or choose a location service that an admin allowed.",
            "service",
        )
    if cache and not caches_of(dataset).filter(pk=cache).exists():
        raise InputError(f"cache must be an {_CACHE} release of this data set.", "cache")
    existing = Gateway.objects.filter(dataset=dataset).first()
    gateway = existing or Gateway(dataset=dataset)
    gateway.k, gateway.service_id, gateway.uses_table, gateway.cache_id = k, service, not service, cache
    validate(gateway)
    if existing:
        gateway.save(update_fields=["k", "service", "uses_table", "cache"])
    else:
        require_raw_data(dataset)
        if presence.can_train():
            jobs.enqueue(Job.Task.TRAIN, gateway.pk, dataset.provider)
        else:
            gateway.training, gateway.error = Gateway.Training.FAILED, pytorch.MISSING
        gateway.save()
    return gateway


@transaction.atomic
def train_again(by: User, dataset: Dataset) -> Gateway:
    """On the latest version. The predictor in use stays until the new one is ready."""
    gateway = gateway_of(by, dataset)
    dataset.lock()  # so that an erasure either stops this training or comes before it
    require_raw_data(dataset)
    if not presence.can_train():
        raise Conflict(pytorch.MISSING)
    idle = Gateway.objects.filter(pk=gateway.pk, training__in=[Gateway.Training.TRAINED, Gateway.Training.FAILED])
    if not idle.update(training=Gateway.Training.QUEUED, progress=0, error=""):
        raise Conflict("The predictor is already being trained. Wait for it to finish.")
    jobs.enqueue(Job.Task.TRAIN, gateway.pk, dataset.provider)
    gateway.refresh_from_db()
    return gateway


def tokens_of(user: User, dataset: Dataset) -> QuerySet[Token]:
    return gateway_of(user, dataset).tokens.select_related("user__membership__organisation")


@transaction.atomic
def issue_token(by: User, dataset: Dataset, name: str) -> tuple[Token, str]:
    """One that can ask this gateway, and do nothing else."""
    dataset.lock()  # so that the gateway is not removed meanwhile
    return accounts.issue_token(by, name, gateway_of(by, dataset).pk)


@transaction.atomic
def remove(by: User, dataset: Dataset) -> None:
    """Its predictor, tokens and counts are deleted with it."""
    gateway = gateway_of(by, dataset)
    dataset.lock()
    for token in gateway.tokens.filter(revoked_at=None):
        accounts.revoke_token(by, token)  # for the audit log
    jobs.withdraw(gateway.pk)
    gateway.delete()


def forget_predictor(dataset: Dataset) -> None:
    """It has seen rows that are now erased. Training again is left to the provider, since admins see such jobs."""
    if gateway := Gateway.objects.filter(dataset=dataset).first():
        jobs.withdraw(gateway.pk)
        Predictor.objects.filter(gateway=gateway).delete()
        cause = "The predictor was deleted, since it had learnt from rows that you erased."
        Gateway.objects.filter(pk=gateway.pk).update(training=Gateway.Training.FAILED, error=cause)
