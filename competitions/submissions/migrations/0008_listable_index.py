from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("submissions", "0007_fact_files")]

    operations = [
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(
                fields=["phase", "id", "method", "team", "received_at", "origin"],
                condition=models.Q(status="scored", disqualification=""),
                name="submission_listable",
            ),
        ),
    ]
