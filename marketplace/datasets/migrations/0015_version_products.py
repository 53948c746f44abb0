from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0014_fill_version_bases")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="products",
            field=models.TextField(default="", help_text="The names of those that can be made of it, for searches."),
        ),
    ]
