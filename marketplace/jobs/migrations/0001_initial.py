import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ledger", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "task",
                    models.CharField(
                        choices=[
                            ("stoa.propose", "Propose"),
                            ("stoa.profile", "Profile"),
                            ("stoa.list", "List"),
                            ("stoa.add_version", "Add Version"),
                            ("stoa.release", "Release"),
                            ("stoa.train", "Train"),
                        ],
                        max_length=30,
                    ),
                ),
                ("subject", models.UUIDField(db_index=True, help_text="The upload, the order or the gateway.")),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="MapTask",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("job", models.UUIDField()),
                ("attempt", models.PositiveSmallIntegerField()),
                ("folder", models.CharField(db_index=True, help_text="The round's place in storage.", max_length=200)),
                ("partition", models.PositiveIntegerField()),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("leased_until", models.DateTimeField(null=True)),
                (
                    "partial",
                    models.CharField(
                        blank=True, help_text="The storage key of the answer that counts.", max_length=300
                    ),
                ),
                (
                    "charge",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.entry"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("folder", "partition"), name="one_task_a_partition")],
            },
        ),
    ]
