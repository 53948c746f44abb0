# ruff: noqa: E501
import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("ledger", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("ingesting", "Ingesting"),
                            ("listed", "Listed"),
                            ("failed", "Failed"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "title",
                    models.CharField(
                        max_length=200, validators=[django.core.validators.ProhibitNullCharactersValidator()]
                    ),
                ),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        validators=[
                            django.core.validators.ProhibitNullCharactersValidator(),
                            django.core.validators.MaxLengthValidator(10000),
                        ],
                    ),
                ),
                (
                    "licence",
                    models.TextField(
                        default="Your organisation may use this release, and what it derives from it, for any lawful purpose. It may not resell or publish the release's files, or try to learn about any one person from them.",
                        validators=[
                            django.core.validators.ProhibitNullCharactersValidator(),
                            django.core.validators.MaxLengthValidator(50000),
                        ],
                    ),
                ),
                (
                    "approval",
                    models.CharField(
                        choices=[("manual", "Manual"), ("automatic", "Automatic")], default="manual", max_length=10
                    ),
                ),
                ("max_order_epsilon", models.DecimalField(decimal_places=6, default=Decimal("1"), max_digits=10)),
                ("buyer_share", models.DecimalField(decimal_places=6, default=Decimal("0.5"), max_digits=7)),
                ("base_price_cents", models.PositiveBigIntegerField(default=1000)),
                ("price_per_epsilon_cents", models.PositiveBigIntegerField(default=10000)),
                (
                    "people",
                    models.PositiveBigIntegerField(blank=True, help_text="A noisy count, made when listed.", null=True),
                ),
                ("places_key", models.CharField(blank=True, max_length=400)),
                ("people_error", models.PositiveBigIntegerField(blank=True, null=True)),
                (
                    "ledger",
                    models.ForeignKey(
                        blank=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="datasets",
                        to="ledger.ledger",
                    ),
                ),
                (
                    "listing_charge",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="listed_dataset",
                        to="ledger.entry",
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="datasets", to="accounts.organisation"
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("number", models.PositiveIntegerField()),
                ("schema_json", models.JSONField()),
                ("partitions", models.JSONField(help_text="Storage keys, which only `raw` opens.")),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="datasets.dataset"
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "mode",
                    models.CharField(
                        choices=[("first", "First"), ("append", "Append"), ("replace", "Replace")], max_length=10
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("listed", "Listed"), ("failed", "Failed")],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("file_name", models.CharField(max_length=255)),
                ("file_key", models.CharField(blank=True, help_text="Blank once the file is deleted.", max_length=400)),
                (
                    "towers_key",
                    models.CharField(blank=True, help_text="Blank if no towers came with the file.", max_length=400),
                ),
                ("period_end", models.CharField(blank=True, max_length=10)),
                (
                    "schema_json",
                    models.JSONField(help_text="The schema that the provider last reviewed or confirmed.", null=True),
                ),
                (
                    "cap_units",
                    models.PositiveBigIntegerField(default=0, help_text="The cap by which the listing was priced."),
                ),
                ("proposal", models.JSONField(null=True)),
                ("profile", models.JSONField(null=True)),
                ("notes", models.JSONField(default=list)),
                ("error", models.TextField(blank=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uploads", to="datasets.dataset"
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="datasets.version"
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddField(
            model_name="dataset",
            name="latest",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="datasets.version",
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("dataset", "number"), name="one_version_a_number"),
        ),
    ]
