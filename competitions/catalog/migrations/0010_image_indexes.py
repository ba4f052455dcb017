import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0009_scorers_keep_archives"),
    ]

    operations = [
        migrations.AddField(
            model_name="imagereport",
            name="used",
            field=models.BinaryField(
                default=b"", help_text="A bit for each image: whether a sample has it. Empty: unknown."
            ),
        ),
        migrations.CreateModel(
            name="ImageIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.CharField(help_text="The key of the images that it describes.", max_length=64)),
                (
                    "digests",
                    models.BinaryField(
                        default=b"", help_text="Eight bytes for each image, in the order of their names."
                    ),
                ),
                ("is_complete", models.BooleanField(default=False)),
                ("problem", models.TextField(blank=True, help_text="Why the images cannot be read.")),
                (
                    "unknown",
                    models.PositiveIntegerField(default=0, help_text="Files whose metadata cannot be taken out."),
                ),
                ("unknown_names", models.JSONField(default=list)),
                (
                    "image_set",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="index", to="catalog.imageset"
                    ),
                ),
            ],
        ),
    ]
