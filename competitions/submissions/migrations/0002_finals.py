import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0007_consistent_phase_times"),
        ("participants", "0003_unique_name_keys"),
        ("submissions", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeadlineVisibility",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reopenings", models.PositiveSmallIntegerField()),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("public", "Public"),
                            ("anonymous", "Anonymous: ranked without names"),
                            ("private", "Private: left off leaderboards"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "method",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="submissions.method"
                    ),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.phase",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("phase", "reopenings", "method"), name="one_visibility_per_deadline"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Final",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reopenings", models.PositiveSmallIntegerField()),
                (
                    "ranking",
                    models.CharField(
                        blank=True,
                        help_text="Empty: all. A board that was revealed before finals were recorded may have one for each ranking.",
                        max_length=100,
                    ),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalog.phase",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="submissions.submission"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="participants.team"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("phase", "reopenings", "team", "submission", "ranking"), name="one_record_per_final"
                    )
                ],
            },
        ),
    ]
