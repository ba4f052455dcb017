from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_outages_and_released_files")]

    operations = [migrations.RenameModel("Pulse", "Heartbeat")]
