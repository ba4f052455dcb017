"""Template tags for the home page, an event's page, an overview and a task's page."""

from collections import Counter
from dataclasses import dataclass

from django import template

from competitions.catalog.citations import bibtex
from competitions.catalog.models import Competition, Event, Figure, FigureRole, State, Task
from competitions.leaderboards.leaders import Lead, leads_in, team_counts
from competitions.leaderboards.results.examples import examples_of
from competitions.participants.schedule import Schedule

register = template.Library()


@dataclass(frozen=True)
class Card:
    schedule: Schedule
    team_count: int
    tasks: list[tuple[Task, list[Lead]]]


@dataclass(frozen=True)
class Listing:
    # Those with no event come last, under None.
    current: list[tuple[Event | None, list[Card]]]
    past: list[Card]
    # Their cards show the short name too.
    repeated_titles: set[str]


@dataclass(frozen=True)
class Pictures:
    banner: Figure | None
    sponsors: list[Figure]


@register.simple_tag
def listing_of(schedules: list[Schedule]) -> Listing:
    current: dict[Event | None, list[Card]] = {}
    past = []
    for card in _cards(schedules):
        if card.schedule.state in (State.CLOSED, State.POST_COMPETITION):
            past.append(card)
        else:
            current.setdefault(card.schedule.competition.event, []).append(card)
    titles = Counter(schedule.competition.title for schedule in schedules)
    repeated = {title for title, count in titles.items() if count > 1}
    return Listing(sorted(current.items(), key=lambda group: group[0] is None), past, repeated)


@register.simple_tag
def card_of(schedule: Schedule) -> Card:
    return _cards([schedule])[0]


@register.simple_tag
def pictures_of(competition: Competition) -> Pictures:
    figures = competition.figures.exclude(role=FigureRole.PAGE)
    banners = (figure for figure in figures if figure.role == FigureRole.BANNER)
    return Pictures(next(banners, None), [figure for figure in figures if figure.role == FigureRole.SPONSOR])


def _cards(schedules: list[Schedule]) -> list[Card]:
    leads, counts = leads_in(schedules), team_counts(schedules)

    def leads_of(task: Task) -> list[Lead]:
        return [leads[phase.pk] for phase in task.phases.all() if phase.pk in leads]

    return [
        Card(each, counts.get(each.competition.pk, 0), [(task, leads_of(task)) for task in each.tasks])
        for each in schedules
    ]


register.filter(bibtex)
register.simple_tag(examples_of)
