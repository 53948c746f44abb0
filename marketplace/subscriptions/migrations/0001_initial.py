import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0008_audit_log_and_stops"),
        ("datasets", "0017_index_rules_and_freezes"),
        ("orders", "0006_stages"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("awaiting_approval", "Awaiting Approval"),
                            ("active", "Active"),
                            ("paused", "Paused"),
                            ("rejected", "Rejected"),
                            ("ended", "Ended"),
                        ],
                        db_index=True,
                        max_length=20,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("credits", "Credits"),
                            ("budget", "Budget"),
                            ("price", "Price"),
                            ("licence", "Licence"),
                            ("member", "Member"),
                            ("off_sale", "Off Sale"),
                            ("refused", "Refused"),
                            ("lost_order", "Lost Order"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "message",
                    models.TextField(blank=True, help_text="Why it is paused, rejected or ended. Both sides read it."),
                ),
                ("paused_at", models.DateTimeField(null=True)),
                (
                    "retry_at",
                    models.DateTimeField(
                        help_text="While it is paused. None if only its buyer can resume it.", null=True
                    ),
                ),
                ("product", models.CharField(max_length=50)),
                ("options", models.JSONField()),
                ("epsilon", models.DecimalField(decimal_places=6, max_digits=10)),
                ("own_period", models.BooleanField(help_text="Whether each order is for its version's period alone.")),
                ("after", models.PositiveIntegerField(help_text="Versions with a higher number are new to it.")),
                (
                    "max_price_cents",
                    models.PositiveBigIntegerField(help_text="For one order. The provider never sees it."),
                ),
                ("licence", models.TextField(help_text="The text that `placed_by` accepted.")),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("request_digest", models.CharField(max_length=64)),
                (
                    "approved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "buyer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="subscriptions",
                        to="accounts.organisation",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="subscriptions", to="datasets.dataset"
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        help_text="Ordered at the start.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasets.version",
                    ),
                ),
                (
                    "placed_by",
                    models.ForeignKey(
                        help_text="In whose name it orders.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Placement",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("note", models.CharField(blank=True, help_text="Why it placed no order of its own.", max_length=300)),
                (
                    "stands",
                    models.BooleanField(
                        default=True, help_text="False once its order was lost, and gave way to another."
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="placements",
                        to="orders.order",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="datasets.version"
                    ),
                ),
                (
                    "subscription",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="placements",
                        to="subscriptions.subscription",
                    ),
                ),
            ],
            options={
                "ordering": ["-version__number", "-created_at"],
            },
        ),
        migrations.AddConstraint(
            model_name="subscription",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("buyer", "idempotency_key"),
                name="one_subscription_a_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="placement",
            constraint=models.UniqueConstraint(
                condition=models.Q(("stands", True)), fields=("subscription", "version"), name="one_placement_a_version"
            ),
        ),
    ]
