from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("participants", "0003_unique_name_keys")]
    operations = [
        migrations.AddField(
            "team",
            "has_organizer",
            models.BooleanField(
                default=False, editable=False, help_text="It takes part like any other, but is left off leaderboards."
            ),
        ),
        migrations.AddField(
            "membership",
            "is_cleared",
            models.BooleanField(
                default=False, editable=False, help_text="An organizer lets them be ranked, whatever access they had."
            ),
        ),
        migrations.CreateModel(
            "FormerOrganizer",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "competition",
                    models.ForeignKey("catalog.competition", models.CASCADE, related_name="+"),
                ),
                (
                    "user",
                    models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="former_roles"),
                ),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("competition", "user"), name="one_former_role")]},
        ),
    ]
