"""A part used to be paid with its first answer. It is now paid with its joint release, or not at all."""

from typing import Any

from django.db import migrations


def mark_as_paid(apps: Any, _: Any) -> None:
    paid = apps.get_model("orders", "Order").objects.filter(kind="part", money_hold__settlement__kind="payment")
    paid.filter(status__in=["awaiting_approval", "queued", "running"]).update(is_handed_over=True)


class Migration(migrations.Migration):
    dependencies = [
        ("joint", "0002_own_parts_stay_open"),
        ("orders", "0004_peers_orders"),
        ("billing", "0004_reversals"),
    ]

    operations = [migrations.RunPython(mark_as_paid, migrations.RunPython.noop)]
