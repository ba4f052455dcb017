"""Records the finals that revealed boards show, so that these stay as they are.

Until now, a team with no pick had a final under each ranking, for its named and for its anonymous methods.
"""

from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def record_revealed_finals(apps: Any, schema_editor: Any) -> None:
    Phase, Final = apps.get_model("catalog", "Phase"), apps.get_model("submissions", "Final")
    has_split = Q(setup__private_list__isnull=False) | Q(setup__private_share__gt=0)
    for phase in Phase.objects.filter(has_split, continues=None, is_trial=False, reveal_at__lte=timezone.now()):
        finals = [
            Final(phase=phase, reopenings=phase.reopenings, team_id=team, submission_id=entry, ranking=ranking)
            for team, entry, ranking in _finals(apps, phase)
        ]
        Final.objects.bulk_create(finals, batch_size=1000)


def _finals(apps: Any, phase: Any) -> list[tuple[int, int, str]]:
    counting = phase.submissions.filter(status="scored", disqualification="", team__is_baseline=False)
    picks = counting.filter(is_final=True)
    undecided = counting.exclude(team__in=picks.values("team")).exclude(method__visibility="private")
    scores = apps.get_model("leaderboards", "Score").objects.filter(
        setup=phase.setup_id, subset="public", submission__in=undecided
    )
    best_last = scores.order_by("-sort_key", "-submission__received_at", "-submission_id")
    fields = "submission__team", "submission__method__visibility", "ranking", "submission"
    best = {(team, visibility, ranking): entry for team, visibility, ranking, entry in best_last.values_list(*fields)}
    rankings = defaultdict(list)
    for (team, _, ranking), entry in best.items():
        rankings[team, entry].append(ranking)
    every = len(phase.setup.declared_rankings)
    return [(team, entry, "") for team, entry in picks.values_list("team", "pk")] + [
        (team, entry, ranking)
        for (team, entry), keys in rankings.items()
        for ranking in ([""] if len(keys) == every else keys)
    ]


class Migration(migrations.Migration):
    dependencies = [("leaderboards", "0003_table_by_entry"), ("submissions", "0002_finals")]

    operations = [migrations.RunPython(record_revealed_finals, migrations.RunPython.noop)]
