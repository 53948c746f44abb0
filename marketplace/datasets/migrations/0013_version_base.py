from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0012_fill_declared_domains")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="base",
            field=models.ForeignKey(
                help_text="Whose rows it has too.",
                null=True,
                on_delete=models.PROTECT,
                related_name="+",
                to="datasets.version",
            ),
        ),
    ]
