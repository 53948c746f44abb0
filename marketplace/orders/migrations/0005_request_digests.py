"""A request's digest no longer covers the fields that were left out. Requests are not stored, so each is found anew."""

import hashlib
import json
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

from django.db import migrations

LEFT_OUT = dict.fromkeys(["dataset", "product", "epsilon", "options", "version", "release", "from_release"])


def digest(request: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True, default=str).encode()).hexdigest()


def requests_for(order: Any) -> Iterator[dict[str, Any]]:
    """The ways in which the API could have been asked for it."""
    chosen = order.options.items()
    options = [None, *(dict(some) for count in range(len(chosen) + 1) for some in combinations(chosen, count))]
    fields: dict[str, list[Any]] = {"product": [order.product], "epsilon": [f"{order.epsilon:.6f}"], "options": options}
    if order.kind == "new":
        fields |= {"dataset": [order.dataset_id], "version": [None, order.version.number]}
    elif order.kind == "joint":
        fields |= {"datasets": [list(order.parts.order_by("created_at").values_list("dataset", flat=True))]}
    elif order.kind == "derived":
        fields = {"from_release": [order.source_id], "product": [None, order.product], "options": options}
    else:
        fields = {"release": [order.source_id or order.sent.offer_id], "options": [None, {}]}
    for values in product(*fields.values()):
        yield {name: value for name, value in zip(fields, values, strict=True) if value is not None}


def rewrite_digests(apps: Any, _: Any) -> None:
    """A key whose request is not found stays taken, so that it can never place a second order."""
    orders = apps.get_model("orders", "Order").objects
    for order in orders.exclude(idempotency_key="").select_related("version"):
        for request in requests_for(order):
            if digest(LEFT_OUT | request) == order.request_digest:
                orders.filter(pk=order.pk).update(request_digest=digest(request))
                break


class Migration(migrations.Migration):
    dependencies = [("orders", "0004_peers_orders"), ("remote", "0003_closing")]

    operations = [migrations.RunPython(rewrite_digests, migrations.RunPython.noop)]
