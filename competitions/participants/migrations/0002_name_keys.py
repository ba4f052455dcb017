import secrets

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from competitions.names import NameKeyField, name_key, told_apart


def fill_keys(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Of teams whose names differ only in case, the oldest keeps its own."""
    Competition, Team = apps.get_model("catalog", "Competition"), apps.get_model("participants", "Team")
    for competition in Competition.objects.all():
        teams = list(Team.objects.filter(competition=competition).order_by("pk").only("name"))
        names = told_apart((team.name for team in teams), separator=" ", max_length=100)
        for team, name in zip(teams, names, strict=True):
            Team.objects.filter(pk=team.pk).update(name=name, name_key=name_key(name))
            if name != team.name:
                detail = f"{team.name} → {name}: an older team has that name"
                competition.audit_entries.create(action="Renamed a team", detail=detail)
                Competition.objects.filter(pk=competition.pk).update(revision=secrets.token_urlsafe(18))


class Migration(migrations.Migration):
    dependencies = [("participants", "0001_initial")]
    operations = [
        migrations.RemoveConstraint("team", "one_team_per_name"),
        migrations.AddField("team", "name_key", NameKeyField(editable=False, default=""), preserve_default=False),
        migrations.RunPython(fill_keys, migrations.RunPython.noop),
    ]
