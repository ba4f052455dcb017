"""Divisions and overall rankings of seeded random entries, against the rules of the docs written out plainly."""

from itertools import product
from random import Random

import pytest

from benchmarks.inputs.entries import score_at_random
from competitions.catalog.models import Task
from competitions.leaderboards.models import Score
from competitions.leaderboards.recording import request_rankings
from competitions.submissions.models import Method, Submission
from tests.competitions.cast import api_of, drain, make_phase, make_team
from tests.competitions.leaderboards.reading import hours, items

CHOICES = ["1", "true", "Größe"]


def enter_at_random(cast, phase, methods, random, sign):
    """Few different scores, so that many are tied. The board is frozen, with some entries after the freeze."""
    entries = []
    for method in random.choices(methods, k=40):
        moment = hours(random.choice([-4, -3, -1]))
        facts = random.choice([{}, *({"size": choice} for choice in CHOICES)])
        made = {"started_at": moment, "received_at": moment, "submitted_by": cast.participant, "status": "scored"}
        entries.append(Submission.objects.create(phase=phase, team=method.team, method=method, facts=facts, **made))
    phase.setup.refresh_from_db()
    score_at_random(entries, phase.setup)
    for entry in entries:
        entry.score = random.randrange(1, 7)
        Score.objects.filter(submission=entry).update(sort_key=-sign * entry.score)
    phase.board, phase.freeze_at = "frozen", hours(-2)
    phase.save()
    return [entry for entry in entries if entry.received_at < phase.freeze_at and entry.method.visibility != "private"]


def best_scores(entries, division, rows, sign):
    best = {}
    for entry in entries:
        if not division or entry.facts.get("size") == division:
            row = entry.team if rows == "team" and entry.method.visibility == "public" else entry.method
            best[row] = sign * max(sign * entry.score, sign * best.get(row, entry.score))
    return best


def ranks_of(values, sign):
    return {row: 1 + sum(sign * other > sign * value for other in values.values()) for row, value in values.items()}


def expected_table(tasks, mean, missing, sign):
    if mean == "rank":
        tasks, sign = [ranks_of(task, sign) for task in tasks], -1
    worst = [len(task) + 1 if mean == "rank" else sign * min(sign * each for each in task.values()) for task in tasks]
    rows = {row for task in tasks for row in task}
    stand_ins = worst if missing == "worst" else [0, 0]
    means = {
        row: sum(task.get(row, stand_in) for task, stand_in in zip(tasks, stand_ins, strict=True)) / 2
        for row in rows
        if missing != "unranked" or all(row in task for task in tasks)
    }
    ranked = sorted((rank, means[row]) for row, rank in ranks_of(means, sign).items())
    return ranked + [(None, None)] * (len(rows) - len(means))


@pytest.mark.parametrize("sign", [1, -1], ids=["higher is better", "lower is better"])
def test_ranks_and_means_are_those_of_a_plain_computation(cast, sign):
    random, competition = Random(sign + 5), cast.competition
    competition.fact_fields.create(label="Size", key="size", kind="choice", choices=CHOICES, has_divisions=True)
    task = Task.objects.create(competition=competition, title="Crops", slug="crops", protocol="oov-cropped-words")
    phases = [cast.phase, make_phase(task)]
    metric = next(
        each.key for each in cast.phase.setup.columns if each.can_rank and each.higher_is_better == (sign > 0)
    )
    Task.objects.update(rankings=[metric])
    for each in Task.objects.all():
        request_rankings(each)
    drain()
    teams = [make_team(competition, f"Team {number}") for number in range(6)]
    visibilities = random.choices(["public", "anonymous", "private"], [4, 2, 1], k=18)
    methods = [
        Method.objects.create(team=teams[number % 6], name=f"Method {number}", visibility=visibility)
        for number, visibility in enumerate(visibilities)
    ]
    entries = [enter_at_random(cast, phase, methods, random, sign) for phase in phases]

    for division in CHOICES:
        ranks = ranks_of(best_scores(entries[0], division, "method", sign), sign)
        listed = items(division=f"size:{division}")
        assert {Submission.objects.get(pk=item["submission"]).method: item["rank"] for item in listed} == ranks

    rules = [*product(["rank", "score"], ["worst", "unranked"]), *([("score", "zero")] if sign > 0 else [])]
    for (mean, missing), rows, division in product(rules, ["team", "method"], ["", "true"]):
        settings = {"title": "All", "mean": mean, "missing": missing, "rows": rows}
        ranking, _ = competition.overall_rankings.update_or_create(slug="all", defaults=settings)
        ranking.set_boards(dict.fromkeys(phases, ""))
        reply = api_of(None).get("/api/v1/competitions/signs/overall/all", {"division": division and "size:true"})
        expected = expected_table([best_scores(each, division, rows, sign) for each in entries], mean, missing, sign)
        assert [(item["rank"], item["mean"]) for item in reply.json()["items"]] == expected, settings
