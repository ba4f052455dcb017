from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0005_shared_content"),
    ]

    operations = [
        migrations.AddField(
            model_name="phase",
            name="reopenings",
            field=models.PositiveSmallIntegerField(default=0, editable=False),
        ),
        migrations.AlterField(
            model_name="phase",
            name="closes_at",
            field=models.DateTimeField(
                blank=True, help_text="Empty: at the reveal, or never.", null=True, verbose_name="closes at (UTC)"
            ),
        ),
        migrations.AlterField(
            model_name="phase",
            name="final_count",
            field=models.PositiveSmallIntegerField(
                default=1,
                help_text="How many entries a team may pick for the private split. "
                "With no pick, or 0, its best on the public split counts.",
                verbose_name="finals",
            ),
        ),
        migrations.AlterField(
            model_name="phase",
            name="freeze_at",
            field=models.DateTimeField(
                blank=True, help_text="For a frozen board.", null=True, verbose_name="freeze at (UTC)"
            ),
        ),
        migrations.AlterField(
            model_name="phase",
            name="reveal_at",
            field=models.DateTimeField(
                blank=True,
                help_text="Shows a frozen or hidden board, and the private split. The phase must have closed by then.",
                null=True,
                verbose_name="reveal at (UTC)",
            ),
        ),
    ]
