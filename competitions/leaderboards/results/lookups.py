"""From a result page's address to what its reader may see there."""

from django.http import Http404, HttpRequest

from competitions.catalog.models import Subset
from competitions.catalog.versions import Upgrading, is_installed
from competitions.participants.access import Viewer, detail_subsets
from competitions.submissions.evaluations import current_evaluation
from competitions.submissions.lookups import submission_or_404
from competitions.submissions.models import Evaluation, Status, Submission


def evaluations_or_404(request: HttpRequest, *ids: int | None) -> tuple[Viewer, list[Evaluation], list[Subset], Subset]:
    """The viewer, each submission's evaluation, the subsets whose samples the viewer may see, and the one asked for.

    With no `subset` in the query, that is the private one if the viewer may see it.
    """
    found = [submission_or_404(request.user, submission=pk) for pk in ids if pk is not None]
    allowed = [detail_subsets(viewer, each) for viewer, each in found]
    subsets = [subset for subset in allowed[0] if subset in allowed[-1]]
    wanted = request.GET.get("subset")
    if not subsets or (wanted and wanted not in subsets):
        raise Http404
    evaluations = [_scored_or_404(submission) for _, submission in found]
    if evaluations[0].setup_id != evaluations[-1].setup_id:
        raise Http404
    return found[0][0], evaluations, subsets, Subset(wanted or subsets[-1])


def _scored_or_404(submission: Submission) -> Evaluation:
    """Only under the phase's setup, which access goes by: an earlier one may have split the samples otherwise."""
    evaluation, setup = current_evaluation(submission), submission.phase.active_setup
    if not (evaluation and setup and evaluation.status == Status.SCORED):
        raise Http404
    # Another version would draw what was stored by rules that did not score it.
    if not is_installed(setup):
        raise Upgrading(setup)
    if evaluation.setup_id != setup.pk:
        raise Http404
    evaluation.setup, evaluation.submission = setup, submission
    return evaluation
