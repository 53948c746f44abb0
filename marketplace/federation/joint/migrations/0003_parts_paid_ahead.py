"""A part used to be paid with its first answer. It is now paid with its joint release, or not at all."""

from typing import Any

from django.db import migrations
from django.db.models import F


def reimburse(apps: Any, _: Any) -> None:
    """A payment cannot become a hold again. The provider keeps it, and the buyer is issued the same credits."""
    paid = apps.get_model("orders", "Order").objects.filter(kind="part", money_hold__settlement__kind="payment")
    paid.filter(status__in=["awaiting_approval", "queued", "running"]).update(is_handed_over=True)
    unsettled = paid.filter(joint__isnull=False, money_hold__settlement__settlement=None)
    for part in unsettled.exclude(joint__status="delivered"):
        payment = part.money_hold.settlement
        wallet = apps.get_model("billing", "Wallet").objects.filter(organisation=payment.source_id)
        wallet.update(available_cents=F("available_cents") + payment.cents)
        apps.get_model("billing", "Transfer").objects.create(
            kind="refund",
            source_id=payment.source_id,
            source_account="issued",
            target_id=payment.source_id,
            target_account="available",
            cents=payment.cents,
            memo=payment.memo,
            settles=payment,
        )


class Migration(migrations.Migration):
    dependencies = [
        ("joint", "0002_own_parts_stay_open"),
        ("orders", "0004_peers_orders"),
        ("billing", "0004_reversals"),
    ]

    operations = [migrations.RunPython(reimburse, migrations.RunPython.noop)]
