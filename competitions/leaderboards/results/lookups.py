"""From a result page's address to what its reader may see there."""

from dataclasses import dataclass
from functools import cached_property

from django.http import Http404, HttpRequest

from competitions.catalog.models import Phase, Subset
from competitions.catalog.versions import Upgrading, is_installed
from competitions.leaderboards.results.loading import report_on
from competitions.leaderboards.rows import MASKED, Names
from competitions.participants.access import Viewer, detail_subsets, may_see_names
from competitions.submissions.evaluations import current_evaluation
from competitions.submissions.lookups import submission_or_404
from competitions.submissions.models import Evaluation, Status, Submission
from evaluation.reports.report import Report


@dataclass(frozen=True)
class Reading:
    """One entry or two, whose per-sample results on each of `subsets` the viewer may see."""

    viewer: Viewer
    submissions: list[Submission]
    evaluations: list[Evaluation]
    subsets: list[Subset]
    subset: Subset

    @property
    def phase(self) -> Phase:
        return self.submissions[0].phase

    @cached_property
    def report(self) -> Report:
        return report_on(self.subset, *self.evaluations)

    @property
    def entries(self) -> list[tuple[int, Names]]:
        return [
            (each.pk, Names(each.method.name, each.team.name) if may_see_names(self.viewer, each.method) else MASKED)
            for each in self.submissions
        ]

    def sample_or_404(self, number: int) -> int:
        """The index in the truth."""
        if number >= len(self.report.samples):
            raise Http404
        return int(self.report.samples.indexes[number])


def reading_or_404(request: HttpRequest, submission: int, other: int | None = None) -> Reading:
    """With no `subset` in the query, the private one if the viewer may see it."""
    found = [submission_or_404(request.user, submission=pk) for pk in (submission, other) if pk is not None]
    allowed = [detail_subsets(viewer, each) for viewer, each in found]
    subsets = [subset for subset in allowed[0] if subset in allowed[-1]]
    wanted = request.GET.get("subset")
    if not subsets or (wanted and wanted not in subsets):
        raise Http404
    submissions = [each for _, each in found]
    evaluations = list(map(_scored_or_404, submissions))
    if evaluations[0].setup_id != evaluations[-1].setup_id:
        raise Http404
    return Reading(found[0][0], submissions, evaluations, subsets, Subset(wanted or subsets[-1]))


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
    evaluation.setup = setup
    return evaluation
