from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0020_erasures_retire")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="only_widens",
            field=models.BooleanField(default=False, help_text="Whether it has wider domains, and no new rows."),
        )
    ]
