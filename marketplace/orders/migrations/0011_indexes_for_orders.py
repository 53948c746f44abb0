from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0009_gateway_tokens"),
        ("billing", "0004_reversals"),
        ("datasets", "0025_sign_off"),
        ("ledger", "0006_indexes_for_orders"),
        ("orders", "0010_exhibits"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="stage",
            name="stages_by_topic",
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["buyer", "version", "product", "created_at"], name="orders_of_a_buyer"),
        ),
        migrations.AddIndex(
            model_name="release",
            index=models.Index(fields=["version", "product", "epsilon", "created_at"], name="releases_by_price"),
        ),
        migrations.AddIndex(
            model_name="stage",
            index=models.Index(fields=["version", "topic", "units", "created_at"], name="stages_by_topic_and_size"),
        ),
    ]
