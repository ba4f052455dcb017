import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0019_time_zones_and_former_slugs"),
    ]

    operations = [
        migrations.AddField(
            model_name="factfield",
            name="has_divisions",
            field=models.BooleanField(
                default=False,
                help_text="A division has a ranking of its own, anonymous entries included. After the deadline, only an organizer can move an entry to another.",
                verbose_name="each answer is a division",
            ),
        ),
        migrations.AddField(
            model_name="factfield",
            name="organizers_only",
            field=models.BooleanField(
                default=False,
                help_text="Only they and the entry's own team see the answer.",
                verbose_name="for organizers only",
            ),
        ),
        migrations.AlterField(
            model_name="factfield",
            name="kind",
            field=models.CharField(
                choices=[
                    ("text", "Text"),
                    ("choice", "One of several choices"),
                    ("yes_no", "Yes or no"),
                    ("number", "Number"),
                    ("pdf", "A PDF file"),
                ],
                default="text",
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="OverallRanking",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=200)),
                ("slug", models.SlugField(verbose_name="short name")),
                (
                    "mean",
                    models.CharField(
                        choices=[("rank", "Mean rank"), ("score", "Mean score")],
                        default="rank",
                        max_length=20,
                        verbose_name="ranked by",
                    ),
                ),
                (
                    "missing",
                    models.CharField(
                        choices=[
                            ("worst", "Counts as the task's worst score, or as one rank below its last"),
                            ("zero", "Counts as a score of 0"),
                            ("unranked", "Leaves the row without a rank"),
                        ],
                        default="worst",
                        max_length=20,
                        verbose_name="a missing task",
                    ),
                ),
                (
                    "rows",
                    models.CharField(
                        choices=[("method", "Each method's best entry"), ("team", "Each team's best entry")],
                        default="team",
                        max_length=20,
                        verbose_name="each task counts",
                    ),
                ),
                ("position", models.PositiveSmallIntegerField(default=0)),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overall_rankings",
                        to="catalog.competition",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.CreateModel(
            name="CountedBoard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "metric",
                    models.CharField(blank=True, help_text="A ranking's key. Empty: the task's first.", max_length=100),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="catalog.phase"
                    ),
                ),
                (
                    "ranking",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="boards", to="catalog.overallranking"
                    ),
                ),
            ],
            options={
                "ordering": ["phase__task__position", "phase__task_id"],
            },
        ),
        migrations.AddConstraint(
            model_name="overallranking",
            constraint=models.UniqueConstraint(fields=("competition", "slug"), name="one_overall_ranking_per_slug"),
        ),
    ]
