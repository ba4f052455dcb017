"""Who could see a competition's truth, and from when, is on record only in its audit log and the admin's history."""

import secrets
from collections import defaultdict
from datetime import datetime
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F, Q

Span = tuple[datetime, datetime | None]


def find_teams(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    superusers = _superusers(apps)
    for competition in apps.get_model("catalog", "Competition").objects.all():
        present = set(competition.organizers.values_list("pk", flat=True))
        present |= {user for user, (_, until) in superusers.items() if until is None}
        for user, since in _access_times(apps, competition, superusers).items():
            if user not in present:
                apps.get_model("participants", "FormerOrganizer").objects.create(competition=competition, user_id=user)
            _mark_teams(apps, competition, user, since)


def _superusers(apps: Apps) -> dict[int, Span]:
    """From when to when each was one. The history notes each change of the checkbox, but not its direction."""
    LogEntry, User = apps.get_model("admin", "LogEntry"), apps.get_model("accounts", "User")
    changes = defaultdict(list)
    entries = LogEntry.objects.filter(content_type__model="user", change_message__contains='"Superuser"')
    for user, time in entries.order_by("pk").values_list("object_id", "action_time"):
        changes[int(user)].append(time)
    spans = {}
    for user in User.objects.filter(Q(is_superuser=True) | Q(pk__in=changes)):
        times = changes[user.pk]
        began_as_one = user.is_superuser == (len(times) % 2 == 0)
        spans[user.pk] = (user.date_joined if began_as_one else times[0], None if user.is_superuser else times[-1])
    return spans


def _access_times(apps: Apps, competition: Any, superusers: dict[int, Span]) -> dict[int, datetime]:
    """The earliest sign of each user's access."""
    users = apps.get_model("accounts", "User").objects
    log = competition.audit_entries.order_by("pk")
    signs = [
        (user, since) for user, (since, until) in superusers.items() if not until or until > competition.created_at
    ]
    signs += log.exclude(actor=None).values_list("actor", "created_at")
    listed_from: dict[int, datetime] = {}
    for entry in log.filter(action__in=["Added an organizer", "Removed an organizer"]):
        # A username that was given up may since have gone to someone else.
        if user := users.filter(username=entry.detail, date_joined__lte=entry.created_at).first():
            listed_from.setdefault(user.pk, entry.created_at if "Added" in entry.action else competition.created_at)
    signs += [(user.pk, competition.created_at) for user in competition.organizers.exclude(pk__in=listed_from)]
    signs += listed_from.items()
    return dict(sorted(signs, key=lambda sign: sign[1], reverse=True))


def _mark_teams(apps: Apps, competition: Any, user: int, since: datetime) -> None:
    """Results that were final before the user had access stay on their boards."""
    counts = Q(left_at=None) | Q(team__submissions__received_at__lte=F("left_at"))
    counts |= Q(team__submissions__submitted_by=user)
    stays = apps.get_model("participants", "Membership").objects.filter(counts, competition=competition, user=user)
    for team in competition.teams.filter(pk__in=stays.values("team"), is_baseline=False, has_organizer=False):
        entered = team.submissions.filter(phase__is_trial=False).values("phase")
        phases = apps.get_model("catalog", "Phase").objects.filter(pk__in=entered)
        is_still_to_enter = not phases and stays.filter(team=team, left_at=None).exists()
        if not is_still_to_enter and all(_was_final(phase, since) for phase in phases):
            continue
        competition.teams.filter(pk=team.pk).update(has_organizer=True)
        detail = f"{team.name}: one of its present or former members has had access to the truth"
        competition.audit_entries.create(action="Took a team off the leaderboards", detail=detail)
        type(competition).objects.filter(pk=competition.pk).update(revision=secrets.token_urlsafe(18))


def _was_final(phase: Any, moment: datetime) -> bool:
    has_split = phase.setup and (phase.setup.private_share or phase.setup.private_list_id)
    ended_at = phase.reveal_at if has_split or phase.board != "live" else phase.closes_at
    entered_later = phase.submissions.filter(received_at__gt=moment, team__is_baseline=False).exists()
    return bool(ended_at and ended_at <= moment and not entered_later)


class Migration(migrations.Migration):
    dependencies = [
        ("participants", "0004_organizers_teams"),
        ("submissions", "0001_initial"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]
    operations = [migrations.RunPython(find_teams, migrations.RunPython.noop)]
