from typing import Any

from django.db import migrations


def fill(apps: Any, _: Any) -> None:
    widenings = apps.get_model("datasets", "Upload").objects.filter(mode="widen").values("version")
    apps.get_model("datasets", "Version").objects.filter(pk__in=widenings).update(only_widens=True)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0021_version_only_widens")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
