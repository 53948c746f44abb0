"""A peer's listing as local rows: a data set, its versions without partitions, and its ledger's totals."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

from django.db.models import Model
from pydantic import ValidationError

from marketplace.datasets import describing, search_index
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.listings import Listing, Words
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.services import listings_of, stand_in
from marketplace.ledger.models import Allowance, Ledger
from mechanisms.errors import InputError, explain
from mechanisms.joint.schemas import join_key
from mechanisms.privacy.budget import Terms
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period
from mechanisms.schema.statements import History


@dataclass(frozen=True)
class Copy:
    listing: Listing
    schemas: dict[int, Schema]
    periods: dict[int, str]
    terms: Terms
    cap_units: int
    words: Words

    @classmethod
    def read(cls, text: str, described: Mapping[UUID, str]) -> Self:
        try:
            listing = Listing.model_validate_json(text)
            words = Words.model_validate_json(described.get(listing.id, "{}"))
        except ValidationError as error:
            raise InputError(explain(error)) from None
        terms = Terms(listing.totals.delta)
        if not (cap_units := terms.cost(listing.totals.epsilon_cap).units):
            raise InputError("Its cap pays for nothing.")
        schemas = {version.number: _published(version.public_schema) for version in listing.versions}
        periods = {
            version.number: Period.read(version.period, schemas[version.number]).spelt(schemas[version.number])
            for version in listing.versions
            if version.period
        }
        return cls(listing, schemas, periods, terms, cap_units, words)

    def store(self, peer: Peer) -> None:
        listing = self.listing
        provider = stand_in(peer, listing.provider_id, listing.provider_name)
        dataset = listings_of(peer).select_related("ledger", "latest", "allowance").filter(remote_id=listing.id).first()
        totals = dict(listing.totals, cap_units=self.cap_units)
        if dataset is None:
            ledger = Ledger.objects.create(owner=provider, **totals)
            dataset = Dataset.objects.create(provider=provider, ledger=ledger, remote_id=listing.id)
        self._check_against(dataset)
        widenings = {version.number for version in listing.versions if version.only_widens}
        for number in sorted(self.schemas.keys() - set(dataset.versions.values_list("number", flat=True))):
            schema = self.schemas[number].to_dict()
            dataset.versions.create(number=number, schema_json=schema, partitions=[], only_widens=number in widenings)
        dataset.versions.filter(on_sale=True).exclude(number__in=self.schemas).update(on_sale=False)
        dataset.versions.filter(on_sale=False, number__in=self.schemas).update(on_sale=True)
        for version in dataset.versions.filter(number__in=self.periods).only("number", "dataset", "period_at_owner"):
            _update(version, period_at_owner=self.periods[version.number])
        newest = max(self.schemas)
        _update(dataset.ledger, **totals)
        self._store_pace(dataset)
        _update(
            dataset,
            status=Dataset.Status.LISTED,
            latest_id=dataset.versions.values_list("pk", flat=True).get(number=newest),
            join_key=join_key(self.schemas[newest], self.terms),
            **dict(listing.offer),
            **self._description(self.schemas[newest]),
        )
        search_index.index([dataset.pk])

    def _description(self, schema: Schema) -> dict[str, object]:
        words = self.words
        return {
            "tag_line": describing.parse_tags(words.tags, "tags"),
            "update_frequency": describing.parse_frequency(words.update_frequency, "update_frequency"),
            "first_day": describing.parse_day(words.first_day, "first_day"),
            "last_day": describing.parse_day(words.last_day, "last_day"),
            **describing.noted(schema, {}, words.columns),
        }

    def _store_pace(self, dataset: Dataset) -> None:
        """Only to be shown. What the plan holds back is in the totals."""
        pace = self.listing.pace
        if dataset.allowance:
            _update(dataset.allowance, is_current=pace is not None, **dict(pace or {}))
        elif pace:
            _update(dataset, allowance=Allowance.objects.create(ledger=dataset.ledger, **dict(pace)))

    def _check_against(self, dataset: Dataset) -> None:
        """Releases that were bought, and providers who adopt the schema, rely on these staying as they were."""
        if (dataset.provider.remote_id, dataset.ledger.delta) != (self.listing.provider_id, self.terms.delta):
            raise InputError("Its provider or its δ has changed.")
        known = dict(dataset.versions.filter(number__in=self.schemas).values_list("number", "schema_json"))
        if any(_core(self.schemas[number]) != _core(Schema.parse(was).public()) for number, was in known.items()):
            raise InputError("The schema of one of its versions has changed.")
        if len({_core(schema).privacy for schema in filter(None, (*self.schemas.values(), dataset.schema))}) > 1:
            raise InputError("Its versions differ in what a person is.")


def _core(schema: Schema) -> Schema:
    """Without what a copy lacks if it was made before both nodes knew of it: what was declared, rules and history."""
    return schema.with_privacy(declared=None).model_copy(update={"rules": (), "history": History()})


def _published(given: dict[str, Any]) -> Schema:
    schema = Schema.parse(given).public()
    if schema.undeclared:
        raise InputError(f'Column "{schema.undeclared[0].name}" has no domain.')
    if "\\u0000" in json.dumps(given):
        raise InputError("Its schema holds a null character.")
    return schema


def _update(row: Model, **values: object) -> None:
    """Most harvests change nothing, and then write nothing."""
    changed = {name: value for name, value in values.items() if getattr(row, name) != value}
    if changed:
        type(row)._default_manager.filter(pk=row.pk).update(**changed)
