"""What an order would share with earlier ones, and so what it would be charged. No row is read."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Self
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from marketplace.accounts.models import Organisation
from marketplace.core.prepared import prepared
from marketplace.datasets.models import Version
from marketplace.ledger import spending
from marketplace.ledger.room import Charge, Room, SharedRoom
from marketplace.orders import attachments
from marketplace.orders.models import Order, Release, Stage
from mechanisms.privacy.budget import Budget
from mechanisms.products.registry import find_product
from mechanisms.releases.contract import Options, Product
from mechanisms.releases.deriving import can_reissue
from mechanisms.releases.stages import Plan, plan

_MOST_LOOKED_AT = 20  # releases of one stage, for one whose files will do; more saves few replays


@dataclass(frozen=True)
class Outlook:
    charge: Charge
    worth: Budget
    fits: bool
    room: Room
    """An ε that is already measured may fit although a smaller one does not."""


@dataclass(frozen=True)
class Question:
    """What an order asks of a version, at any ε."""

    version: Version
    product: Product[Any, Any]
    options: Options
    fresh: bool = False

    @classmethod
    def of(cls, order: Order) -> Self:
        product = find_product(order.product)
        return cls(order.version, product, attachments.parse(product, order.options, order.version.schema), order.fresh)

    @cached_property
    def topic(self) -> str:
        """Without defaults, so that an option which a later Stoa adds changes no topic."""
        topic = self.options.topic(self.options.narrowed(self.version.schema))
        files = {name: file.sha256 for name, file in topic.files().items()}
        asked = topic.model_dump(mode="json", exclude_defaults=True, exclude=set(files)) | files
        return hashlib.sha256(json.dumps([self.product.name, asked], sort_keys=True).encode()).hexdigest()

    def runs(self) -> list[list[Stage]]:
        """Those that it may rest on, the oldest first."""
        if self.fresh:
            return []
        wished, runs = self.options.wished(), dict[Any, list[Stage]]({None: []})
        for stage in _usable_stages(self.version.pk, self.topic):
            if stage.parent_id in runs and stage.wishes in ({}, wished):
                runs[stage.pk] = [*runs[stage.parent_id], stage]
        usable = [run for run in runs.values() if run and (can_replay(run) or self.release_to_reissue(run[-1]))]
        return sorted(usable, key=lambda run: run[-1].created_at)

    def plan(self, epsilon: Decimal, runs: list[list[Stage]]) -> Plan[Stage]:
        budget, own_share = self.version.dataset.ledger.terms.cost(epsilon), self.product.own_share(self.version.schema)
        return plan(runs, budget, own_share, self.options.wished())

    def outlook(self, epsilon: Decimal, buyer: Organisation) -> Outlook:
        dataset, runs = self.version.dataset, self.runs()
        ledger, limits = dataset.ledger, dataset.limits_on(self.version)
        free, limit = spending.units_free(ledger, limits, buyer)

        def fits(asked: Decimal) -> bool:
            return 0 < asked <= limits.max_order_epsilon and self.plan(asked, runs).new_units <= free

        reaches = {run[-1].total_units + more for run in runs for more in (0, free)}
        rooms = (spending.room_with(ledger, limits, units, limit) for units in sorted(reaches, reverse=True))
        largest = next((room for room in rooms if fits(room.epsilon)), Room(Decimal(0), limit))
        room = spending.room_with(ledger, limits, free, limit)
        if largest.epsilon > room.epsilon:
            room = largest if largest.limit == "max_order_epsilon" else SharedRoom(*largest)
        planned = self.plan(epsilon, runs)
        return Outlook(Charge(ledger, planned.new_units, planned.reused_units), planned.worth, fits(epsilon), room)

    def release_to_reissue(self, stage: Stage) -> Release | None:
        """One that ends at `stage`, and whose files are enough. One with the very same options comes first."""
        made = stage.releases.order_by("created_at")
        if self.product.grounded:  # its files show the ground, so on a new one the stages are replayed
            made = made.filter(Release.on_ground_of(self.version.dataset_id))
        same = made.filter(options=self.options.stated())
        candidates = [*same.order_by("-created_at")[:1]] or made[:_MOST_LOOKED_AT]
        return next((each for each in candidates if can_reissue(self.product, self.options, each.options)), None)


def can_replay(run: list[Stage]) -> bool:
    return not any(stage.is_outdated for stage in run)


@prepared
def _usable_stages(version: UUID, topic: str) -> QuerySet[Stage]:
    """Of plans that are equal the oldest wins, so a lone stage is left out if an older one is just like it.

    Each fresh order leaves one, and they would soon take most of a quote's time.
    """
    usable = Stage.objects.filter(version=version, topic=topic, root__retirement=None).exclude(
        status=Stage.Status.DROPPED
    )
    alike = usable.filter(parent=None, is_outdated=False, units=OuterRef("units"), wishes=OuterRef("wishes"))
    is_lone = Q(parent=None) & ~Exists(Stage.objects.filter(parent=OuterRef("pk")))
    is_a_repeat = Exists(alike.filter(created_at__lt=OuterRef("created_at")))
    return usable.exclude(is_lone & is_a_repeat).order_by("total_units")
