from typing import Any

from django.db import migrations


def keep_archives(apps: Any, schema_editor: Any) -> None:
    """Until now tar and gzip files reached an outside scorer unopened, and it may be written to open them itself."""
    for model in ("Task", "ScoringSetup"):
        for row in apps.get_model("catalog", model).objects.filter(protocol__in=["rrc-script", "codabench-program"]):
            row.options["keep_archives"] = True
            row.save(update_fields=["options"])


class Migration(migrations.Migration):
    dependencies = [("catalog", "0008_upgrades_and_dropped_samples")]

    operations = [migrations.RunPython(keep_archives, migrations.RunPython.noop)]
