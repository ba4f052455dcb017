from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from competitions.accounts.models import Visitor
from competitions.catalog.models import Task
from competitions.participants.access import Viewer, may_manage, viewer_of
from competitions.submissions.models import Method, Submission


def submission_or_404(user: Visitor, *, submission: int) -> tuple[Viewer, Submission]:
    """Checks access to the competition only. The caller must check access to the submission."""
    related = ["method", "team", "submitted_by", "phase__task__competition", "phase__setup", "phase__continues__setup"]
    found = get_object_or_404(Submission.objects.select_related(*related), pk=submission)
    return viewer_of(user, found.phase.task.competition), found


def managed_or_404(user: Visitor, *, submission: int) -> tuple[Viewer, Submission]:
    """For the submission's team and the organizers."""
    viewer, found = submission_or_404(user, submission=submission)
    if not may_manage(viewer, found):
        raise Http404
    return viewer, found


def own_method_or_404(viewer: Viewer, *, method: int) -> Method:
    return get_object_or_404(own_methods(viewer).select_related("team__competition"), pk=method)


def own_methods(viewer: Viewer) -> QuerySet[Method]:
    return viewer.team.methods.order_by("name") if viewer.team else Method.objects.none()


def own_submissions(viewer: Viewer, task: Task) -> QuerySet[Submission]:
    """The newest first."""
    entries = viewer.team.submissions.filter(phase__task=task) if viewer.team else Submission.objects.none()
    related = entries.select_related("method").prefetch_related(
        "phase__task", "phase__setup", "phase__continues__setup"
    )
    return related.order_by("-pk")
