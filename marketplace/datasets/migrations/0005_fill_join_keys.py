from django.db import migrations


class Migration(migrations.Migration):
    """Databases record this name. The columns are filled by `refresh_index`, after all migrations."""

    dependencies = [("datasets", "0004_join_key")]
