from typing import Any

from django.db import migrations


def clear_deadlines(apps: Any, _: Any) -> None:
    own_parts = apps.get_model("orders", "Order").objects.filter(joint__isnull=False, budget_hold__isnull=False)
    own_parts.filter(status="running").update(expires_at=None)


class Migration(migrations.Migration):
    dependencies = [("joint", "0001_initial"), ("orders", "0003_federation")]

    operations = [migrations.RunPython(clear_deadlines, migrations.RunPython.noop)]
