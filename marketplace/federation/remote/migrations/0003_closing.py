from django.apps.registry import Apps
from django.db import migrations
from django.utils import timezone


def prepare(apps: Apps, _: object) -> None:
    orders, now = apps.get_model("orders", "Order").objects, timezone.now()
    orders.filter(received__isnull=False).update(asked_at=now)
    orders.filter(line__debtor="peer").update(is_handed_over=True)
    # An owner that was upgraded first holds the price of each order until this node closes it.
    apps.get_model("remote", "Sent").objects.filter(ask_at=None).update(ask_at=now)


class Migration(migrations.Migration):
    dependencies = [("orders", "0004_peers_orders"), ("remote", "0002_settlements")]

    operations = [migrations.RunPython(prepare, migrations.RunPython.noop)]
