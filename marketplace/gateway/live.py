"""The anonymizers in memory, kept in step with their settings. Nothing here writes to the database."""

import json
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import numpy as np
from django.core.files.storage import default_storage

from marketplace.core.errors import Conflict, NotFound
from marketplace.datasets.ground import places_of
from marketplace.gateway.callers import Caller
from marketplace.gateway.models import Gateway, Predictor
from marketplace.gateway.threads import brief_connection
from marketplace.jobs.services import log_fault
from mechanisms.geo.earth import Bounds
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Places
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
        table = dataset.places_key
        settings = (gateway.k, gateway.service_id, gateway.cache_id, lstm and lstm.pk, dataset.latest_id, table)
        if (running := self._running.get(dataset.pk)) and running.settings == settings:
            return running
        self._stop(dataset.pk)
        with ExitStack() as resources:
            anonymizer = _anonymizer(gateway, lstm, resources)
            running = _Running(settings, dataset.provider_id, anonymizer, resources.pop_all())
        self._running[dataset.pk] = running
        return running

    def _stop(self, dataset: UUID) -> None:
        if running := self._running.pop(dataset, None):
            running.resources.close()


def _anonymizer(gateway: Gateway, lstm: Predictor | None, resources: ExitStack) -> Anonymizer:
    schema, table = gateway.dataset.require_schema(), places_of(gateway.dataset) or Places([])
    assert schema.mobility
    modes = schema[schema.mobility.mode].categories if schema.mobility.mode else ()
    predictor = load_predictor(bytes(lstm.weights)) if lstm else ConstantVelocity()
    server: LocationServer = TableServer(table)
    if service := gateway.service:
        server = OgcServer(service.url, service.name_property, service.category_property)
        resources.callback(server.close)
    areas = _released_areas(gateway)
    landmarks = np.vstack([table.points, np.reshape(areas, (-1, 2, 2)).mean(axis=1)])
    anonymizer = Anonymizer(server, predictor, Box.of(schema), gateway.k, modes, landmarks)
    resources.callback(anonymizer.close)
    if not service:
        anonymizer.warm(areas, table)
    anonymizer.start(partial(log_fault, f"Fetching ahead for the gateway of {gateway.dataset_id}"))
    return anonymizer


def _released_areas(gateway: Gateway) -> list[Bounds]:
    """Without their places, since the table may have been replaced after the release was made."""
    if not gateway.cache:
        return []
    FORMAT.check(gateway.cache.manifest.get("format", 1), "The release that warms the cache")
    with default_storage.open(gateway.cache.files.get(name=FILE).key) as file:
        return [*dict.fromkeys(tuple(feature["bbox"]) for feature in json.load(file)["features"])]
