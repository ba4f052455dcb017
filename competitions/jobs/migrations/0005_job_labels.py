from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_heartbeats")]

    operations = [
        migrations.AlterField("job", "kind", models.CharField(help_text="Names its handler.", max_length=40)),
        migrations.AlterField(
            "job",
            "priority",
            models.SmallIntegerField(choices=[(0, "Upload"), (1, "Normal"), (2, "Rescoring"), (3, "Analysis")]),
        ),
    ]
