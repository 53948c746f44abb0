from typing import Any

from django.db import migrations


def _columns(schema: dict[str, Any]) -> list[dict[str, Any]]:
    return [field for field in schema["fields"] if field["name"] != schema.get("privacy", {}).get("person")]


def _has_a_domain(field: dict[str, Any]) -> bool:
    return any(field.get("constraints", {}).get(key) is not None for key in ("enum", "minimum", "maximum"))


def fill(apps: Any, _: Any) -> None:
    """The first upload has the schema as its provider confirmed it, and a later one any period that they extended."""
    uploads = apps.get_model("datasets", "Upload").objects.filter(version__isnull=False).select_related("version")
    declared: dict[Any, set[str]] = {}
    for upload in uploads.order_by("version__number"):
        version, names = upload.version, declared.setdefault(upload.dataset_id, set())
        columns = _columns(version.schema_json)
        if upload.mode == "first":
            names |= {field["name"] for field in _columns(upload.schema_json) if _has_a_domain(field)}
        elif upload.period_end:
            names |= {field["name"] for field in columns if field["type"] in ("date", "datetime")}
        listed = [field["name"] for field in columns if field["name"] in names]
        version.schema_json["privacy"] = version.schema_json.get("privacy", {}) | {"declared": listed}
        version.save(update_fields=["schema_json"])


class Migration(migrations.Migration):
    dependencies = [("datasets", "0011_domains_charge")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
