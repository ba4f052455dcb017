from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("participants", "0002_name_keys")]
    operations = [
        migrations.AddConstraint(
            "team", models.UniqueConstraint(fields=("competition", "name_key"), name="one_team_per_name")
        )
    ]
