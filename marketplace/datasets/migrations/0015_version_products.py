from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0014_fill_version_bases")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="products",
            field=models.TextField(default="", help_text="The names of those that can be made of it, for searches."),
        ),
        # With the id, leaving out what is frozen needs no more than the index.
        migrations.RemoveIndex(model_name="dataset", name="catalogue_by_age"),
        migrations.AddIndex(
            model_name="dataset",
            index=models.Index(fields=["status", "created_at", "provider", "id"], name="catalogue_by_age"),
        ),
    ]
