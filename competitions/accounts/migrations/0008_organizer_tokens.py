from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_links_by_issuer"),
    ]

    operations = [
        migrations.AddField(
            model_name="apitoken",
            name="can_organize",
            field=models.BooleanField(default=False, help_text="Whether the organizer's routes take it."),
        ),
    ]
