from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0022_fill_only_widens"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="outline_key",
            field=models.CharField(blank=True, db_default="", default="", max_length=400),
        ),
        migrations.AddField(
            model_name="dataset",
            name="towers_key",
            field=models.CharField(
                blank=True, db_default="", default="", help_text="An upload's, if they are public.", max_length=400
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="public_towers",
            field=models.BooleanField(db_default=False, default=False, help_text="Once a later version is listed."),
        ),
    ]
