from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0025_sign_off"),
    ]

    operations = [
        migrations.AddField(
            model_name="upload",
            name="origin",
            field=models.CharField(
                choices=[("upload", "Upload"), ("file", "A file on the node"), ("folder", "A folder on the node")],
                db_default="upload",
                default="upload",
                max_length=10,
            ),
        ),
    ]
