from django.db import migrations


class Migration(migrations.Migration):
    """`accounts` and `datasets` take these models over, with their tables."""

    dependencies = [("oversight", "0003_submissions")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel(name) for name in ("Event", "Freeze", "Submission", "Suspension")]
        )
    ]
