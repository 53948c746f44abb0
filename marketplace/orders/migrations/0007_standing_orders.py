from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0006_stages"),
    ]

    operations = [
        migrations.AddField(
            model_name="order",
            name="is_standing",
            field=models.BooleanField(db_default=False, default=False, help_text="Whether a subscription placed it."),
        ),
    ]
