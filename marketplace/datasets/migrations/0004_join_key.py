from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0003_federation")]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="join_key",
            field=models.CharField(
                blank=True,
                db_index=True,
                help_text="Equal for data sets whose latest versions can be joined.",
                max_length=64,
            ),
        ),
    ]
