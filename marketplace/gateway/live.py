"""The anonymizers in memory, kept in step with their settings. Nothing here writes to the database."""

import json
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.files.storage import default_storage

from marketplace.core.errors import Conflict, NotFound
from marketplace.datasets.ground import places_of
from marketplace.gateway.callers import Caller
from marketplace.gateway.models import Gateway
from marketplace.gateway.threads import brief_connection
from marketplace.gateway.waiting import LimitedServer
from marketplace.jobs.services import log_fault
from mechanisms.errors import InputError
from mechanisms.geo.frame import Box
from mechanisms.lbs.anonymizer.service import Anonymizer
from mechanisms.lbs.ogc import OgcServer
from mechanisms.lbs.places import LocationServer, TableServer
from mechanisms.lbs.predictor import ConstantVelocity, load_predictor
from mechanisms.products.lbs_cache.files import FILE
from mechanisms.releases.manifest import FORMAT

REFRESH_SECONDS = 2


@dataclass(frozen=True)
class _Running:
    settings: tuple[object, ...]
    provider: UUID
    anonymizer: Anonymizer
    resources: ExitStack


class LiveGateways:
    def __init__(self) -> None:
        self._running: dict[UUID, _Running] = {}
        self._changing = threading.Lock()

    def anonymizer_for(self, caller: Caller, dataset: UUID) -> Anonymizer:
        provider = caller.provider_at(dataset)
        running = self._running.get(dataset)
        if running and running.provider == provider:
            return running.anonymizer
        with self._changing, brief_connection():
            gateway = Gateway.objects.filter(dataset=dataset, dataset__provider=provider).first()
            if not gateway:
                raise NotFound("Your organisation has no gateway for a data set with this id. Set one up first.")
            if not gateway.has_server:
                raise Conflict("An admin withdrew this gateway's location service. Choose another in its settings.")
            return self._update(gateway).anonymizer

    def refresh(self) -> None:
        with self._changing:
            gateways = [gateway for gateway in Gateway.objects.select_related("dataset") if gateway.has_server]
            for dataset in self._running.keys() - {gateway.dataset_id for gateway in gateways}:
                self._stop(dataset)
            for gateway in gateways:
                try:
                    self._update(gateway)
                except Exception as error:  # one that cannot load must not hold up the others
                    log_fault(f"Loading the gateway of {gateway.dataset_id}", error)

    def close(self) -> None:
        with self._changing:
            for dataset in list(self._running):
                self._stop(dataset)

    def _update(self, gateway: Gateway) -> _Running:
        """The old one stops first, so that no query is answered by settings that no longer hold."""
        dataset, lstm = gateway.dataset, gateway.lstm
        table = dataset.places_key if gateway.uses_table else None
        settings = (gateway.k, gateway.service_id, gateway.cache_id, lstm and lstm.pk, dataset.latest_id, table)
        if (running := self._running.get(dataset.pk)) and running.settings == settings:
            return running
        self._stop(dataset.pk)
        schema = dataset.require_schema()
        assert schema.mobility
        modes = schema[schema.mobility.mode].categories if schema.mobility.mode else ()
        predictor = load_predictor(bytes(lstm.weights)) if lstm else ConstantVelocity()
        with ExitStack() as resources:
            server = _server(gateway, resources)
            anonymizer = Anonymizer(server, predictor, Box.of(schema), gateway.k, modes)
            resources.callback(anonymizer.close)
            if gateway.cache:
                FORMAT.check(gateway.cache.manifest.get("format", 1), "The release that warms the cache")
                # Areas without places have nothing to load.
                with default_storage.open(gateway.cache.files.get(name=FILE).key) as file, suppress(InputError):
                    anonymizer.warm(_refilled(json.load(file), server), categories=None)
            running = _Running(settings, dataset.provider_id, anonymizer, resources.pop_all())
        self._running[dataset.pk] = running
        return running

    def _stop(self, dataset: UUID) -> None:
        if running := self._running.pop(dataset, None):
            running.resources.close()


def _refilled(cache: dict[str, Any], server: LocationServer) -> dict[str, Any]:
    """The release's areas with today's places, since the table may have been replaced after it was made."""
    areas = dict.fromkeys(tuple(feature["bbox"]) for feature in cache["features"])
    return {"features": [{"bbox": area, "properties": {"places": server.fetch(area, None)}} for area in areas]}


def _server(gateway: Gateway, resources: ExitStack) -> LocationServer:
    if service := gateway.service:
        server = OgcServer(service.url, service.name_property, service.category_property)
        return LimitedServer(resources.enter_context(closing(server)))
    places = places_of(gateway.dataset)
    assert places
    return TableServer(places)
