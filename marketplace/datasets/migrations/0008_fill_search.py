from typing import Any

from django.db import migrations

from mechanisms.schema.model import Schema


def fill(apps: Any, _: Any) -> None:
    for version in apps.get_model("datasets", "Version").objects.all():
        schema = Schema.parse(version.schema_json).public()
        version.kind, version.words = schema.kind, schema.words()
        version.save(update_fields=["kind", "words"])


class Migration(migrations.Migration):
    dependencies = [("datasets", "0007_search")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
