import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0007_standing_orders"),
    ]

    operations = [
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("sender", models.UUIDField(help_text="The organisation or the peer that sent it first.")),
                ("wanted_at", models.DateTimeField()),
                (
                    "is_kept",
                    models.BooleanField(
                        default=False, help_text="Whether an order, offer or subscription has named it."
                    ),
                ),
                ("content", models.BinaryField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_kept", False)),
                        fields=["wanted_at", "sender"],
                        name="unused_attachments",
                    )
                ],
            },
        ),
    ]
