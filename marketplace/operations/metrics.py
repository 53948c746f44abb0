"""Prometheus gauges, read from the database so that every web process gives the same. None depends on raw data."""

from collections.abc import Iterator, Mapping

from django.db.models import Count
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from marketplace.jobs import presence
from marketplace.ledger.models import SHARE_USED
from marketplace.operations import budgets, health, queues
from marketplace.orders.models import Order

FULLEST_LEDGERS = 100


class Market(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _gauge("up", "Whether it passes the health check.", "component", health.checks())
        yield _gauge("workers", "Workers heard from in the last minute.", "pool", presence.alive_by_pool())
        work = queues.queues()
        yield _gauge("jobs_waiting", "Orders' jobs with no worker.", "task", {each.task: each.waiting for each in work})
        yield _gauge("jobs_running", "Orders' jobs being run.", "task", {each.task: each.running for each in work})
        orders = dict(Order.objects.order_by().values_list("status").annotate(Count("pk")))
        yield _gauge("orders", "Orders.", "status", dict.fromkeys(Order.Status.values, 0) | orders)
        ledgers = budgets.ledgers_fullest_first()
        shares = {str(pk): min(1, share) for pk, share in ledgers.values_list("pk", SHARE_USED)[:FULLEST_LEDGERS]}
        yield _gauge("budget_share_used", f"For the {FULLEST_LEDGERS} fullest ledgers.", "ledger", shares)
        yield GaugeMetricFamily("stoa_ledgers", "Ledgers that have spent anything.", ledgers.count())
        warned = f"Ledgers that have used {budgets.WARNING_SHARE:.0%} or more."
        yield GaugeMetricFamily("stoa_ledgers_nearly_spent", warned, budgets.count_nearly_spent())


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"stoa_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
