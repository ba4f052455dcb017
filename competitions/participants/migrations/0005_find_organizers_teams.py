"""Takes the teams of those who have had access to the truth off the boards that are running. Published ones stay.

Who has had access is on record only in a competition's audit log and in the admin's history.
"""

import secrets
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F, Q, QuerySet
from django.utils import timezone

REASON = "A present or former member has had access to the truth."


def find_teams(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    User, FormerOrganizer = apps.get_model("accounts", "User"), apps.get_model("participants", "FormerOrganizer")
    for competition in apps.get_model("catalog", "Competition").objects.all():
        present = {*competition.organizers.all(), *User.objects.filter(is_superuser=True)}
        former = set(_once_had_access(apps, competition)) - present
        FormerOrganizer.objects.bulk_create(FormerOrganizer(competition=competition, user=user) for user in former)
        ended = _ended_phases(apps, competition)
        for team in _teams_of(apps, competition, present | former):
            _take_off(team, ended)
            type(competition).objects.filter(pk=competition.pk).update(revision=secrets.token_urlsafe(18))


def _once_had_access(apps: Apps, competition: Any) -> QuerySet[Any]:
    User, log = apps.get_model("accounts", "User"), competition.audit_entries
    # The history notes each change of the checkbox. In either direction, the user was a superuser on one side of it.
    changes = apps.get_model("admin", "LogEntry").objects.filter(
        content_type__model="user", change_message__contains='"Superuser"', action_time__gt=competition.created_at
    )
    signs = Q(pk__in=list(changes.values_list("object_id", flat=True))) | Q(pk__in=log.values("actor"))
    for entry in log.filter(action__in=["Added an organizer", "Removed an organizer"]):
        # A username that was given up may since have gone to someone else.
        signs |= Q(username=entry.detail, date_joined__lte=entry.created_at)
    users: QuerySet[Any] = User.objects.filter(signs)
    return users


def _ended_phases(apps: Apps, competition: Any) -> list[Any]:
    now = timezone.now()
    withholds_scores = ~Q(board="live") | Q(setup__private_share__gt=0) | Q(setup__private_list__isnull=False)
    has_ended = Q(closes_at__lte=now) | (withholds_scores & Q(reveal_at__lte=now))
    return list(apps.get_model("catalog", "Phase").objects.filter(has_ended, task__competition=competition))


def _teams_of(apps: Apps, competition: Any, users: set[Any]) -> list[Any]:
    counts = Q(left_at=None) | Q(team__submissions__received_at__lte=F("left_at"))
    counts |= Q(team__submissions__submitted_by=F("user"))
    stays = apps.get_model("participants", "Membership").objects.filter(counts, competition=competition, user__in=users)
    return list(competition.teams.filter(pk__in=stays.values("team"), is_baseline=False))


def _take_off(team: Any, ended: list[Any]) -> None:
    entries, log = team.submissions.filter(phase__is_trial=False), team.competition.audit_entries
    if not entries.filter(phase__in=ended).exists():
        team.has_organizer = True
        team.save(update_fields=["has_organizer"])
        log.create(action="Took a team off the leaderboards", detail=f"{team.name}: {REASON}")
        return
    detail = f"{team.name}: {REASON} Its results in closed or revealed phases stay, unless you disqualify it."
    if running := entries.filter(disqualification="").exclude(phase__in=ended).update(disqualification=REASON):
        detail += f" Entries in open phases that were disqualified: {running}."
    log.create(action="Left a team's published results", detail=detail)


class Migration(migrations.Migration):
    dependencies = [
        ("participants", "0004_organizers_teams"),
        ("submissions", "0001_initial"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]
    # That one takes the reveal time from a phase that is still open.
    run_before = [("catalog", "0007_consistent_phase_times")]
    operations = [migrations.RunPython(find_teams, migrations.RunPython.noop)]
