from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0018_pacing"),
    ]

    operations = [
        migrations.AddField(
            model_name="version",
            name="period_at_owner",
            field=models.TextField(default="", help_text="Of a peer's version, as its own node states it."),
        ),
    ]
