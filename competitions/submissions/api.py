"""What a participant does with submissions, over HTTP."""

from django.http import HttpRequest
from ninja import Router, Status

from competitions.accounts.tokens import OPTIONAL_TOKEN
from competitions.participants.lookups import task_or_404
from competitions.submissions.lookups import submission_or_404
from competitions.submissions.receiving import submit_request
from competitions.submissions.reports import Report, report_or_404

router = Router(tags=["submissions"])
TASK = "/competitions/{slug:competition}/tasks/{slug:task}"


@router.post(f"{TASK}/submissions", response={201: Report}, url_name="submit")
def submit(request: HttpRequest, competition: str, task: str) -> Status[Report]:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return Status(201, report_or_404(viewer, submit_request(request, viewer, found)))


@router.get("/submissions/{int:submission}", response=Report, auth=OPTIONAL_TOKEN, url_name="submission")
def read_submission(request: HttpRequest, submission: int) -> Report:
    return report_or_404(*submission_or_404(request.user, submission=submission))
