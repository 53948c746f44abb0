import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0004_forks"),
    ]

    operations = [
        migrations.AddField(
            model_name="ledger",
            name="is_paced",
            field=models.BooleanField(default=False, help_text="Whether it has a current allowance."),
        ),
        migrations.AddField(
            model_name="ledger",
            name="paced_units",
            field=models.PositiveBigIntegerField(default=0, help_text="The part of those that pacing holds back."),
        ),
        migrations.CreateModel(
            name="Allowance",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("epsilon", models.DecimalField(decimal_places=6, max_digits=10)),
                ("later_versions", models.PositiveIntegerField()),
                ("is_current", models.BooleanField(default=True)),
                (
                    "ledger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="allowances", to="ledger.ledger"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="entry",
            name="allowance",
            field=models.ForeignKey(
                help_text="For a hold: that of the version ordered.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.allowance",
            ),
        ),
    ]
