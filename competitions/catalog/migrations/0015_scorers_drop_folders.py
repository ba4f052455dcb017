from typing import Any

from django.db import migrations


def state_former_defaults(apps: Any, schema_editor: Any) -> None:
    """Until now an outside scorer got no wrapping folder, and `errors` among its scores rejected nothing."""
    for model in ("Task", "ScoringSetup"):
        for row in apps.get_model("catalog", model).objects.filter(protocol__in=["rrc-script", "codabench-program"]):
            row.options = {"keep_folders": False, "errors_at": "", **row.options}
            row.save(update_fields=["options"])


class Migration(migrations.Migration):
    dependencies = [("catalog", "0014_example_submissions")]

    operations = [migrations.RunPython(state_former_defaults, migrations.RunPython.noop)]
