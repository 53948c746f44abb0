import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def delete_gateway_tokens(apps: Apps, _: object) -> None:
    """Without the column, they would act as their makers."""
    apps.get_model("accounts", "Token").objects.exclude(gateway=None).delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0008_audit_log_and_stops"), ("gateway", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="token",
            name="gateway",
            field=models.ForeignKey(
                blank=True,
                help_text="If set, the token can only ask this gateway.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to="gateway.gateway",
            ),
        ),
        migrations.RunPython(migrations.RunPython.noop, delete_gateway_tokens),
    ]
