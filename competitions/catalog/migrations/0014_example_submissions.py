import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0013_logos"),
    ]

    operations = [
        migrations.AddField(
            model_name="scoringsetup",
            name="example",
            field=models.ForeignKey(
                help_text="A submission, as secret as the truth.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.storedfile",
            ),
        ),
        migrations.AddField(
            model_name="scoringsetup",
            name="example_report",
            field=models.ForeignKey(
                help_text="What the scorer made of the example.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="catalog.storedfile",
            ),
        ),
    ]
