from django.apps.registry import Apps
from django.db import migrations, models
from django.utils import timezone


def carry_files_over(apps: Apps, schema_editor: object) -> None:
    """Until now, each file lay under its own key, and was kept for good."""
    apps.get_model("catalog", "StoredFile").objects.update(location=models.F("key"), carried_over_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("catalog", "0004_stated_encodings")]

    operations = [
        migrations.AddField(
            model_name="storedfile",
            name="location",
            field=models.CharField(blank=True, db_index=True, help_text="Its name in storage.", max_length=100),
        ),
        migrations.AddField(
            model_name="storedfile",
            name="carried_over_at",
            field=models.DateTimeField(help_text="By an upgrade or a restore, which restarts retention.", null=True),
        ),
        migrations.AlterField(
            model_name="storedfile",
            name="key",
            field=models.CharField(help_text="How a task's options refer to it.", max_length=100, unique=True),
        ),
        migrations.AlterField(
            model_name="storedfile", name="sha256", field=models.CharField(db_index=True, max_length=64)
        ),
        migrations.AlterField(
            model_name="storedfile", name="size", field=models.BigIntegerField(help_text="Before compression.")
        ),
        migrations.RunPython(carry_files_over, migrations.RunPython.noop),
    ]
