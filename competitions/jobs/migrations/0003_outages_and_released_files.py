from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_pulses_and_pending_files")]

    operations = [
        migrations.AddField(
            model_name="job",
            name="outages",
            field=models.PositiveSmallIntegerField(default=0, help_text="Tries that broke off for want of storage."),
        ),
        migrations.AddField(model_name="pendingfile", name="is_released", field=models.BooleanField(default=False)),
    ]
