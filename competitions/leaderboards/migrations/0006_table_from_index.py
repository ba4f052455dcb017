from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("leaderboards", "0005_certificates")]

    operations = [
        migrations.RemoveIndex(model_name="score", name="table_by_entry"),
        migrations.AddIndex(
            model_name="score",
            index=models.Index(
                fields=["setup", "subset", "ranking", "submission", "sort_key", "id"], name="table_by_entry"
            ),
        ),
    ]
