from typing import Any

from django.db import migrations, models

# For each task, the model of its subject and the way from there to the organisation that it works for.
_SUBJECTS = {
    **dict.fromkeys(
        ["stoa.propose", "stoa.profile", "stoa.list", "stoa.add_version"], ("datasets.Upload", "dataset__provider")
    ),
    "stoa.erase": ("datasets.Erasure", "dataset__provider"),
    "stoa.release": ("orders.Order", "buyer"),
    "stoa.join": ("orders.Order", "buyer"),
    "stoa.answer": ("joint.PendingStep", "part__buyer"),
    "stoa.compare": ("orders.Fidelity", "release__dataset__provider"),
    "stoa.train": ("gateway.Gateway", "dataset__provider"),
}


def fill(apps: Any, _: Any) -> None:
    """Until now every stop used an attempt, so each job starts its count again."""
    for job in apps.get_model("jobs", "Job").objects.all():
        model, organisation = _SUBJECTS[job.task]
        subject = apps.get_model(model).objects.filter(pk=job.subject)
        peer, own = subject.values_list(f"{organisation}__peer", organisation).first() or (None, job.pk)
        job.party, job.postponements = peer or own, job.attempt
        job.save()


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0007_tentative_files"),
        ("datasets", "0006_provider_care"),
        ("gateway", "0001_initial"),
        ("joint", "0001_initial"),
        ("orders", "0003_federation"),
    ]

    operations = [
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("party", models.UUIDField(primary_key=True, serialize=False)),
                ("taken_at", models.DateTimeField()),
            ],
        ),
        migrations.RenameField("job", "sent_at", "due_at"),
        migrations.AlterField(
            "job", "due_at", models.DateTimeField(null=True, help_text="It does not start before then.")
        ),
        migrations.AlterField("job", "leased_until", models.DateTimeField(null=True, db_index=True)),
        migrations.AlterField(
            "job",
            "postponements",
            models.PositiveIntegerField(default=0, help_text="Attempts that ended by no fault of the job."),
        ),
        migrations.AddField(
            "job",
            "party",
            models.UUIDField(
                db_index=True,
                default="00000000-0000-0000-0000-000000000000",
                help_text="The organisation or peer whose share of the workers it uses.",
            ),
            preserve_default=False,
        ),
        migrations.AddField(
            "job", "is_slow", models.BooleanField(default=False, help_text="It has outstayed the room for short work.")
        ),
        migrations.AddField("job", "worker", models.CharField(max_length=300, blank=True)),
        migrations.AddField(
            "job",
            "started_at",
            models.DateTimeField(null=True, help_text="Null if it runs inside another job's process."),
        ),
        migrations.AddField(
            "worker",
            "slots",
            models.PositiveIntegerField(default=0, help_text="How many jobs of any length it runs at once."),
        ),
        migrations.AddField(
            "worker", "can_train", models.BooleanField(default=False, help_text="Whether it has PyTorch.")
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
