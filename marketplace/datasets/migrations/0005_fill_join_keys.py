from typing import Any

from django.db import migrations

from mechanisms.joint.schemas import join_key
from mechanisms.privacy.budget import Terms
from mechanisms.schema.model import Schema


def fill(apps: Any, _: Any) -> None:
    for dataset in apps.get_model("datasets", "Dataset").objects.exclude(latest=None):
        dataset.join_key = join_key(Schema.parse(dataset.latest.schema_json).public(), Terms(dataset.ledger.delta))
        dataset.save(update_fields=["join_key"])


class Migration(migrations.Migration):
    """Apart from the column's own migration: PostgreSQL builds no index while updated rows await their checks."""

    dependencies = [("datasets", "0004_join_key")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
