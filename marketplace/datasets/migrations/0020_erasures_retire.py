from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0019_period_at_owner"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name="retire",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Whether earlier measurements go too."
            ),
        ),
    ]
