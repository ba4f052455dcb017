from django.shortcuts import get_object_or_404

from competitions.accounts.models import Visitor
from competitions.participants.access import Viewer, viewer_of
from competitions.submissions.models import Submission


def submission_or_404(user: Visitor, *, submission: int) -> tuple[Viewer, Submission]:
    """It checks the competition alone: the caller asks `access` about the submission."""
    related = ["method", "team", "submitted_by", "phase__task__competition", "phase__setup", "phase__continues__setup"]
    found = get_object_or_404(Submission.objects.select_related(*related), pk=submission)
    return viewer_of(user, found.phase.task.competition), found
