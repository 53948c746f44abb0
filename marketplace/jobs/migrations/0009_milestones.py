import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0008_turns"),
        ("ledger", "0005_pacing"),
    ]

    operations = [
        migrations.AlterField(
            model_name="maptask",
            name="charge",
            field=models.ForeignKey(
                help_text="Null for a step of ingest.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.entry",
            ),
        ),
        migrations.CreateModel(
            name="Milestone",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("job", models.UUIDField()),
                ("name", models.CharField(max_length=64)),
                ("folder", models.CharField(max_length=200)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("job", "name"), name="one_folder_a_milestone")],
            },
        ),
    ]
