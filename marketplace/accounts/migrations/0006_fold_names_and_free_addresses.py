import unicodedata
from typing import Any

from django.db import migrations


def fold_names(apps: Any, schema_editor: Any) -> None:
    """Of names that differ only in case, the oldest takes every spelling that is not another's exact one."""
    users, taken = apps.get_model("accounts", "User").objects, set()
    for pk, username in list(users.order_by("date_joined").values_list("pk", "username")):
        if (folded := unicodedata.normalize("NFKC", username).casefold()) not in taken:
            taken.add(folded)
            users.filter(pk=pk).update(folded_name=folded)


def free_removed_members_addresses(apps: Any, schema_editor: Any) -> None:
    apps.get_model("account", "EmailAddress").objects.filter(user__is_active=False).update(verified=False)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_outbox_and_folded_names"), ("account", "0009_emailaddress_unique_primary_email")]

    operations = [
        migrations.RunPython(fold_names, migrations.RunPython.noop),
        migrations.RunPython(free_removed_members_addresses, migrations.RunPython.noop),
    ]
