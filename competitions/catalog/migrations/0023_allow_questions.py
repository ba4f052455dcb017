from django.db import migrations, models

HELP = "In the Questions tab, and mailed to you. Turned off, earlier threads stay readable."


class Migration(migrations.Migration):
    dependencies = [("catalog", "0022_truth_audit")]

    # Off for the competitions that exist, whose organizers do not expect questions here. On for new ones.
    operations = [
        migrations.AddField("competition", "allow_questions", models.BooleanField(default=False)),
        migrations.AlterField("competition", "allow_questions", models.BooleanField(default=True, help_text=HELP)),
    ]
