from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0003_image_reports")]

    operations = [
        # Files stored until now were read as Windows-1252 where they were not UTF-8, and must score as they did.
        migrations.AddField(
            model_name="storedfile",
            name="encoding",
            field=models.CharField(
                blank=True,
                default="windows-1252",
                help_text="As stated, for text in it that is not UTF-8.",
                max_length=40,
            ),
            preserve_default=False,
        ),
    ]
