import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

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
                        ],
                        max_length=30,
                    ),
                ),
                ("subject", models.UUIDField(db_index=True, help_text="The upload or the order.")),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
    ]
