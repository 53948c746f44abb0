import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0017_index_rules_and_freezes"),
        ("ledger", "0005_pacing"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="allowance",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="dataset",
                to="ledger.allowance",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="versions_planned",
            field=models.PositiveIntegerField(help_text="For a first file: how to pace its budget.", null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="allowance",
            field=models.ForeignKey(
                help_text="If it was paced.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.allowance",
            ),
        ),
    ]
