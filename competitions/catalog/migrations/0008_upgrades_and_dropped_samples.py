import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0007_consistent_phase_times"),
    ]

    operations = [
        migrations.AddField(
            model_name="scoringsetup",
            name="successor",
            field=models.ForeignKey(
                help_text="Its like under that version.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="predecessors",
                to="catalog.scoringsetup",
            ),
        ),
        migrations.AddField(
            model_name="scoringsetup",
            name="upgrade_fault",
            field=models.TextField(blank=True, help_text="Why it has none. For organizers."),
        ),
        migrations.AddField(
            model_name="truthversion",
            name="dropped_samples",
            field=models.JSONField(default=list, help_text="Of earlier versions. Answers for them are ignored."),
        ),
    ]
