from typing import Any

from django.db import migrations


def fill(apps: Any, _: Any) -> None:
    """Until versions could be taken off sale, an append always built on the one before."""
    versions = apps.get_model("datasets", "Version").objects
    appends = apps.get_model("datasets", "Upload").objects.filter(mode="append", version__isnull=False)
    for pk, dataset, number in appends.values_list("version", "dataset", "version__number"):
        versions.filter(pk=pk).update(base=versions.get(dataset=dataset, number=number - 1))


class Migration(migrations.Migration):
    dependencies = [("datasets", "0013_version_base")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
