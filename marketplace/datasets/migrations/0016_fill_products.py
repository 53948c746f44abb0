from typing import Any

from django.db import migrations

from mechanisms.products.suitability import suited_products
from mechanisms.schema.model import Schema


def fill(apps: Any, _: Any) -> None:
    for version in apps.get_model("datasets", "Version").objects.iterator():
        schema = Schema.parse(version.schema_json).public()
        version.words, version.products = schema.words(), " ".join(suited_products(schema))
        version.save(update_fields=["words", "products"])


class Migration(migrations.Migration):
    dependencies = [("datasets", "0015_version_products")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
