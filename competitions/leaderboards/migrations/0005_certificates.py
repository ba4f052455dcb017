import django.db.models.deletion
from django.db import migrations, models

import competitions.catalog.models.competitions


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboards", "0004_revealed_finals"),
        ("submissions", "0006_partial_dates"),
    ]

    operations = [
        migrations.CreateModel(
            name="Certificate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "code",
                    models.CharField(
                        default=competitions.catalog.models.competitions.new_secret,
                        editable=False,
                        max_length=40,
                        unique=True,
                    ),
                ),
                (
                    "board",
                    models.TextField(help_text="Identifies a leaderboard or an overall ranking. See `Award.board`."),
                ),
                ("rank", models.PositiveSmallIntegerField()),
                ("issued_at", models.DateTimeField(auto_now_add=True)),
                (
                    "submission",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="certificates",
                        to="submissions.submission",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("submission", "board", "rank"), name="one_certificate_per_place")
                ],
            },
        ),
    ]
