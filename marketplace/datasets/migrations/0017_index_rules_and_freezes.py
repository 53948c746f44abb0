import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0016_fill_products"),
        ("ledger", "0004_forks"),
        ("oversight", "0004_models_move_down"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="version",
            name="indexed_by",
            field=models.CharField(default="", help_text="The rules that filled the three above.", max_length=8),
        ),
        migrations.AlterField(
            model_name="fingerprint",
            name="ledger",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="fingerprints", to="ledger.ledger"
            ),
        ),
        # It comes from another app, and its table stays as it is.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Freeze",
                    fields=[
                        ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                        ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                        ("reason", models.TextField()),
                        (
                            "by",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "dataset",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="freeze",
                                to="datasets.dataset",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "oversight_freeze",
                    },
                )
            ]
        ),
    ]
