"""Who may see what. Pages, the API, exports, plots, mail and caches all ask here. Strangers get 404."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from competitions.accounts.models import Visitor
from competitions.catalog.formatting import markdown
from competitions.catalog.images.closed import unreleased_archives
from competitions.catalog.models import (
    Audience,
    BoardMode,
    Competition,
    DetailsAudience,
    Download,
    Figure,
    FigureRole,
    Phase,
    Released,
    Subset,
    Task,
)
from competitions.participants.models import Team, TeamStatus

if TYPE_CHECKING:
    from competitions.submissions.models import Method, Submission

Item = TypeVar("Item", bound=Released)
# What a team and a method must be for a board to list their entries.
LISTED_TEAM = {"disqualification": "", "status": TeamStatus.APPROVED, "has_organizer": False}
LISTED_METHOD = {"visibility__in": ["public", "anonymous"]}


def organized_competitions(user: Visitor) -> QuerySet[Competition]:
    if not (user.is_authenticated and user.is_active and user.is_staff):
        return Competition.objects.none()
    return Competition.objects.all() if user.is_superuser else Competition.objects.filter(organizers=user)


def visible_competitions(user: Visitor) -> QuerySet[Competition]:
    return Competition.objects.filter(Q(published=True) | Q(pk__in=organized_competitions(user).values("pk")))


@dataclass(frozen=True)
class Viewer:
    """Someone looking at one competition."""

    user: Visitor
    competition: Competition

    @cached_property
    def is_organizer(self) -> bool:
        return self.user.is_staff and organized_competitions(self.user).filter(pk=self.competition.pk).exists()

    @cached_property
    def team(self) -> Team | None:
        if not self.user.is_authenticated:
            return None
        return self.competition.teams.filter(memberships__user=self.user, memberships__left_at=None).first()

    @property
    def is_registered(self) -> bool:
        return bool(self.team and self.team.is_registered)

    @cached_property
    def has_submitted(self) -> bool:
        """Only a scored entry counts. Otherwise anyone could unlock the test set with an empty file."""
        counted = Q(status="scored", origin="uploaded", phase__is_trial=False)
        return bool(self.team and self.team.submissions.filter(counted).exists())

    @cached_property
    def withheld_archives(self) -> set[str]:
        return set() if self.is_organizer else unreleased_archives(self.competition.pk)

    def owns(self, team_id: int) -> bool:
        return self.team is not None and self.team.pk == team_id


def viewer_of(user: Visitor, competition: Competition) -> Viewer:
    """Every request about a competition passes here, so this also makes its time zone the current one."""
    viewer = Viewer(user, competition)
    if not (competition.published or viewer.is_organizer):
        raise Http404
    timezone.activate(competition.zone)
    return viewer


def viewer_or_404(user: Visitor, *, competition: str) -> Viewer:
    return viewer_of(user, get_object_or_404(Competition, slug=competition))


def may_read(viewer: Viewer, item: Released) -> bool:
    """For pages, announcements and downloads."""
    if viewer.is_organizer:
        return True
    if item.release_at and item.release_at > timezone.now():
        return False
    if item.audience == Audience.SUBMITTED:
        return viewer.is_registered and viewer.has_submitted
    return item.audience == Audience.PUBLIC or viewer.is_registered


def may_be_offered(viewer: Viewer, download: Download) -> bool:
    """False for the zip of a closed test set that is still in use, whatever the download's audience."""
    return not (download.file and download.file.sha256 in viewer.withheld_archives)


def readable(viewer: Viewer, items: Iterable[Item]) -> list[Item]:
    return [item for item in items if may_read(viewer, item)]


def may_see_figure(viewer: Viewer, figure: Figure) -> bool:
    """A figure for pages is as public as the texts that show it."""
    if viewer.is_organizer or figure.role != FigureRole.PAGE:
        return True
    competition = viewer.competition
    texts = [competition.description, competition.terms, *competition.tasks.values_list("description", flat=True)]
    for items in (competition.pages, competition.announcements):
        texts += [item.body for item in items.filter(body__contains=figure.slug) if may_read(viewer, item)]
    # As an attribute's value: a text that only mentions the name, such as in another site's address, shows nothing.
    address = f'{figure.get_absolute_url()}"'
    return any(address in markdown(text, competition.slug) for text in texts if figure.slug in text)


def may_see_sample_names(viewer: Viewer, phase: Phase) -> bool:
    """A team needs them to write a result file. A closed set's names may carry its labels."""
    needs_them = viewer.is_registered and phase.task.takes_files and phase.has_opened_by(timezone.now())
    return viewer.is_organizer or needs_them


@dataclass(frozen=True)
class BoardVisibility:
    """What a leaderboard shows. Two viewers for whom it is equal see the same rows, so it can key a cache."""

    subset: Subset
    # Entries from this time on are left out.
    frozen_at: datetime | None = None
    # Exact digits, and the names behind anonymous methods.
    privileged: bool = False
    # Unscored entries to list all the same, as a rescoring that is previewed would bring them back.
    returning: frozenset[int] = frozenset()


def public_visibility(phase: Phase) -> BoardVisibility | None:
    """None while the board is hidden."""
    if phase.is_trial or not phase.active_setup or (phase.continues and not phase.continues.is_revealed):
        return None
    if phase.is_revealed:
        return BoardVisibility(Subset.PRIVATE if phase.has_split else Subset.PUBLIC)
    if phase.board == BoardMode.HIDDEN:
        return None
    subset = Subset.PRIVATE if phase.continues and phase.has_split else Subset.PUBLIC
    return BoardVisibility(subset, frozen_at=phase.freeze_at if phase.board == BoardMode.FROZEN else None)


def board_visibility(viewer: Viewer, phase: Phase, *, subset: Subset | None = None) -> BoardVisibility | None:
    """None where the viewer may not see this board. With no subset, the one that the public sees first."""
    public = public_visibility(phase)
    subset = subset or (public.subset if public else Subset.PUBLIC)
    if phase.is_trial or not phase.active_setup or (subset == Subset.PRIVATE and not phase.has_split):
        return None
    if viewer.is_organizer:
        return BoardVisibility(subset, privileged=True)
    if public and subset in (public.subset, Subset.PUBLIC):
        return BoardVisibility(subset, frozen_at=public.frozen_at)
    return None


def listed_entries(visibility: BoardVisibility, *, through: str = "") -> Q:
    """The submissions that a board may list. `through` is the path from the queried model, as in "submission__"."""
    team = {f"{through}team__{field}": value for field, value in LISTED_TEAM.items()}
    method = {f"{through}method__{field}": value for field, value in LISTED_METHOD.items()}
    return listable_entries(visibility, through=through) & Q(**team, **method)


def listable_entries(visibility: BoardVisibility, *, through: str = "") -> Q:
    """Those that are `listed_entries` if their team is a `LISTED_TEAM` and their method a `LISTED_METHOD`."""
    conditions: dict[str, object] = {"disqualification": ""}
    if visibility.frozen_at:
        conditions["received_at__lt"] = visibility.frozen_at
    is_scored = Q(**{f"{through}status": "scored"}) | Q(**{f"{through}pk__in": visibility.returning})
    return is_scored & Q(**{through + field: value for field, value in conditions.items()})


def may_see_names(viewer: Viewer, method: "Method") -> bool:
    """The team, and the method's name, description, authors and links."""
    return method.visibility == "public" or viewer.is_organizer or viewer.owns(method.team_id)


def may_manage(viewer: Viewer, submission: "Submission") -> bool:
    """See its status, receipt, warnings and errors, and download what was uploaded."""
    return viewer.is_organizer or viewer.owns(submission.team_id)


def readable_subsets(viewer: Viewer, submission: "Submission") -> list[Subset]:
    """The subsets on which the viewer may see this entry's scores. A hidden board hides them from the owner too."""
    phase = submission.phase
    every = list(Subset) if phase.has_split else [Subset.PUBLIC]
    if viewer.is_organizer:
        return every
    # A rejected entry costs no quota, but a rescoring may have scored it. Showing that would be a free try.
    if submission.status != "scored":
        return []
    is_owner = viewer.owns(submission.team_id)
    if phase.is_trial:
        return [Subset.PUBLIC] if is_owner else []
    visibility = public_visibility(phase)
    if not visibility or (visibility.frozen_at and submission.received_at >= visibility.frozen_at):
        return []
    if not (is_owner or type(submission).objects.filter(listed_entries(visibility), pk=submission.pk).exists()):
        return []
    return every if visibility.subset == Subset.PRIVATE else [Subset.PUBLIC]


def detail_subsets(viewer: Viewer, submission: "Submission") -> list[Subset]:
    """The subsets on which the viewer may see per-sample results, images, confusions and class distances."""
    # A program's answers are its output, however they are shown.
    if submission.is_reported or is_output_secret(viewer, submission):
        return []
    phase = submission.phase
    # A baseline can be a result file for a closed set, or be entered while a phase's truth is still in play.
    if not viewer.is_organizer and (phase.has_closed_set or not phase.has_opened_by(timezone.now())):
        return []
    opened_to_owner = phase.is_trial or phase.details == DetailsAudience.OWNERS
    opened = phase.details == DetailsAudience.EVERYONE or (opened_to_owner and viewer.owns(submission.team_id))
    return readable_subsets(viewer, submission) if opened or viewer.is_organizer else []


def may_see_closed_images(viewer: Viewer) -> bool:
    """Whether result pages may show a picture that is also in a closed test set, anywhere on the site."""
    return viewer.is_organizer


def is_output_secret(viewer: Viewer, submission: "Submission") -> bool:
    """A program's logs, output and the messages about that output could carry a closed set out."""
    is_own_trial = submission.phase.is_trial and viewer.owns(submission.team_id)
    return submission.is_program and not (viewer.is_organizer or is_own_trial)


def task_or_404(user: Visitor, *, competition: str, task: str) -> tuple[Viewer, Task]:
    found = get_object_or_404(Task.objects.select_related("competition"), competition__slug=competition, slug=task)
    return viewer_of(user, found.competition), found


def phases_of(task: Task) -> list[Phase]:
    return list(task.phases.select_related("setup", "continues__setup"))


def phase_or_404(phases: list[Phase], slug: str | None) -> Phase:
    """The named phase or, with no name, the last ranked one that has opened, or else the first."""
    now = timezone.now()
    opened = [phase for phase in reversed(phases) if phase.has_opened_by(now) and not phase.is_trial]
    candidates = [phase for phase in phases if phase.slug == slug] if slug else opened + phases
    if not candidates:
        raise Http404
    return candidates[0]
