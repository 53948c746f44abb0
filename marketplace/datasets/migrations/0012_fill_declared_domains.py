from typing import Any

from django.db import migrations

from mechanisms.listing.measuring import as_declared
from mechanisms.schema.model import Schema


def fill(apps: Any, _: Any) -> None:
    """The first upload has the schema as its provider confirmed it, and a later one any period that they extended."""
    uploads = apps.get_model("datasets", "Upload").objects.filter(version__isnull=False).select_related("version")
    declared: dict[Any, set[str]] = {}
    for upload in uploads.order_by("version__number"):
        version, names = upload.version, declared.setdefault(upload.dataset_id, set())
        schema = Schema.parse(version.schema_json)
        if upload.mode == "first":
            names |= set(as_declared(Schema.parse(upload.schema_json)).privacy.declared or ())
        elif upload.period_end:
            names |= {field.name for field in schema.columns if field.is_time}
        listed = [field.name for field in schema.columns if field.name in names]
        version.schema_json["privacy"] = version.schema_json.get("privacy", {}) | {"declared": listed}
        version.save(update_fields=["schema_json"])


class Migration(migrations.Migration):
    dependencies = [("datasets", "0011_domains_charge")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
