"""A run's log and output, for those who may see them."""

import io

from django.http import FileResponse, Http404

from competitions.accounts.models import Visitor
from competitions.participants.access import may_see_run_output
from competitions.submissions.downloads import attachment, stored_attachment
from competitions.submissions.lookups import submission_or_404
from competitions.submissions.models import ProgramRun


def log_or_404(user: Visitor, *, submission: int) -> FileResponse:
    run = _ended_run_or_404(user, submission)
    return attachment(io.BytesIO(run.log.encode()), f"log-{submission}.txt")


def output_or_404(user: Visitor, *, submission: int) -> FileResponse:
    archive = _ended_run_or_404(user, submission).output.first()
    if archive is None:
        raise Http404
    return stored_attachment(archive, f"output-{submission}.zip")


def _ended_run_or_404(user: Visitor, submission: int) -> ProgramRun:
    viewer, found = submission_or_404(user, submission=submission)
    if not (found.is_program and may_see_run_output(viewer, found) and found.run.cause):
        raise Http404
    return found.run
