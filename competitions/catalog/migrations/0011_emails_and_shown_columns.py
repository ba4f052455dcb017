from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0010_image_indexes")]

    operations = [
        migrations.RenameModel("Letter", "Email"),
        migrations.AlterField(
            "email", "competition", models.ForeignKey("catalog.competition", models.CASCADE, related_name="emails")
        ),
        migrations.AddField(
            "task",
            "shown_columns",
            models.JSONField(blank=True, default=dict, help_text="By key, where the protocol is overruled."),
        ),
        migrations.AddField(
            "scoringsetup",
            "added_rankings",
            models.JSONField(default=dict, help_text="By metric, whether all earlier entries are ranked."),
        ),
    ]
