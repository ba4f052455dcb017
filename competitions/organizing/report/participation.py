"""Who took part, and with what. Everything is counted and named from the entries that the public can open."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from competitions.catalog.formatting import MARKDOWN
from competitions.catalog.models import Phase
from competitions.catalog.sql import id_list
from competitions.catalog.time_zones import in_zone
from competitions.leaderboards.latex import marks_of
from competitions.leaderboards.rows import PUBLIC, Row
from competitions.organizing.report.results import task_title
from competitions.participants.access import listed_entries, public_visibility
from competitions.submissions.models import Method, Origin, Submission

COUNTS = ("Named teams", "Named methods", "Entries", "Anonymous entries")


class Entry(NamedTuple):
    """An anonymous one has no team and no method. Counting those would tell if it is by a team that is named."""

    day: date
    team: int | None = None
    method: int | None = None


@dataclass
class Described:
    method: Method
    marks: dict[str, None] = field(default_factory=dict)
    tasks: dict[str, None] = field(default_factory=dict)

    @property
    def paragraphs(self) -> list[str]:
        """The words of its Markdown. A formula stays as it was typed, since it could hold any command."""
        blocks = [token for token in MARKDOWN.parse(self.method.description) if token.content]
        texts = (
            "".join(" " if part.type.endswith("break") else _typed(part.type, part.content) for part in parts)
            for parts in (block.children or [block] for block in blocks)
        )
        return [text for text in texts if text.strip()]


def entries_of(phase: Phase) -> list[Entry]:
    """Those that participants sent."""
    if not (visibility := public_visibility(phase)):
        return []
    sent = phase.submissions.filter(listed_entries(visibility), origin=Origin.UPLOADED, team__is_baseline=False)
    competition = phase.task.competition
    return [
        Entry(in_zone(moment, competition).date(), *([team, method] if shown == PUBLIC else []))
        for team, method, shown, moment in sent.values_list("team", "method", "method__visibility", "received_at")
    ]


def counts_of(entries: list[Entry]) -> list[int]:
    """As COUNTS names them."""
    named = [entry for entry in entries if entry.method]
    teams, methods = {entry.team for entry in named}, {entry.method for entry in named}
    return [len(teams), len(methods), len(entries), len(entries) - len(named)]


def described_methods(rows: Iterable[Row]) -> list[Described]:
    """The named methods of these rows, by team."""
    named = [row for row in rows if not row.is_anonymous]
    entries = Submission.objects.filter(pk__in=id_list({row.submission_id for row in named}))
    methods = {entry.pk: entry.method for entry in entries.select_related("method__team")}
    found: dict[Method, Described] = {}
    for row in named:
        described = found.setdefault(methods[row.submission_id], Described(methods[row.submission_id]))
        described.marks |= dict.fromkeys(marks_of(row))
        described.tasks[task_title(row.board.phase)] = None
    return sorted(found.values(), key=lambda each: (each.method.team.name.casefold(), each.method.name.casefold()))


def _typed(kind: str, content: str) -> str:
    return f"${content.strip()}$" if kind.startswith("math") else content
