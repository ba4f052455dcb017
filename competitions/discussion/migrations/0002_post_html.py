from django.db import migrations, models

HELP = "Sanitized. Kept, since formulas are slow to draw."


class Migration(migrations.Migration):
    dependencies = [("discussion", "0001_initial")]

    operations = [migrations.AddField("post", "html", models.TextField(default="", editable=False, help_text=HELP))]
