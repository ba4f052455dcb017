"""Whether one entry's lead over another is real."""

from dataclasses import dataclass, replace

from django.http import Http404

from competitions.accounts.models import Visitor
from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, Subset
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Score
from competitions.leaderboards.paging import Address
from competitions.leaderboards.rank_ranges import unpacked
from competitions.leaderboards.rows import MASKED, Names
from competitions.participants.access import Viewer, detail_subsets, may_see_names, readable_subsets
from competitions.submissions.lookups import own_submissions, submission_or_404
from competitions.submissions.models import Status, Submission
from evaluation import statistics
from evaluation.protocol import Metric, Ranking

P_VALUE = Metric("p_value", "p-value", decimals=3)


@dataclass(frozen=True)
class Entry:
    submission: int
    method: str
    team: str


@dataclass(frozen=True)
class PairedScores:
    """Two entries under one ranking. The difference is the first's score minus the second's."""

    ranking: Ranking
    metric: Metric
    scores: tuple[float, float]
    difference: float
    explanation: str
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    significant: bool | None = None


@dataclass(frozen=True)
class Pair:
    """Two entries on one test set, whose scores on each of `subsets` the viewer may read."""

    viewer: Viewer
    first: Submission
    second: Submission
    subsets: list[Subset]
    subset: Subset

    @property
    def entries(self) -> list[Entry]:
        return [entry_of(self.viewer, submission) for submission in (self.first, self.second)]

    @property
    def has_details(self) -> bool:
        return all(self.subset in detail_subsets(self.viewer, each) for each in (self.first, self.second))

    def comparisons(self) -> list[PairedScores]:
        """One for each ranking that both entries are in."""
        setup = self.first.phase.active_setup
        assert setup, "pair_or_404 has checked that."
        found = Score.objects.filter(setup=setup, subset=self.subset, submission__in=[self.first, self.second])
        scores = {(each.submission_id, each.ranking): each for each in found.select_related("evaluation", "replicates")}
        columns = {column.key: column for column in setup.columns}
        comparisons = []
        for ranking in rankings_of(self.first.phase.task, setup):
            first, second = (scores.get((each.pk, ranking.metric)) for each in (self.first, self.second))
            if first and second:
                comparisons.append(self._compare(ranking, columns[ranking.metric], first, second))
        return comparisons

    def _compare(self, ranking: Ranking, metric: Metric, first: Score, second: Score) -> PairedScores:
        def shown(value: float, column: Metric = metric) -> float:
            return value if self.viewer.is_organizer else column.rounded(value)

        ahead, behind = (shown(score.evaluation.metrics[self.subset][metric.key]) for score in (first, second))
        # From the scores as shown: rounding the exact difference would tell of their hidden digits.
        scores, difference = (ahead, behind), shown(ahead - behind)
        if not (hasattr(first, "replicates") and hasattr(second, "replicates")):
            waiting = "The test is still being computed. Look again in a moment."
            return PairedScores(ranking, metric, scores, difference, waiting)
        if not (first.replicates.values and second.replicates.values):
            untested = f"{metric.full_label} has no sound interval on this test set, so the difference is not tested."
            return PairedScores(ranking, metric, scores, difference, untested)
        found = statistics.compare(unpacked(first.replicates.values), unpacked(second.replicates.values), difference)
        first_name, second_name = self.labels
        explanation = statistics.explain(found, first_name, second_name, metric)
        interval, p_value = (shown(found.low), shown(found.high)), shown(found.p_value, P_VALUE)
        return PairedScores(ranking, metric, scores, difference, explanation, interval, p_value, found.significant)

    @property
    def labels(self) -> list[str]:
        """The methods' names, with the entries' numbers where the names are alike."""
        first, second = self.entries
        if first.method != second.method:
            return [first.method, second.method]
        return [f"{entry.method} (entry {entry.submission})" for entry in (first, second)]


def entry_of(viewer: Viewer, submission: Submission) -> Entry:
    is_named = may_see_names(viewer, submission.method)
    names = Names(submission.method.name, submission.team.name) if is_named else MASKED
    return Entry(submission.pk, names.method, names.team)


def is_comparable(viewer: Viewer, submission: Submission, phase: Phase) -> bool:
    """Whether the viewer may compare it with the phase's entries."""
    has_test_set = phase.active_setup is not None and submission.phase.active_setup == phase.active_setup
    return has_test_set and not submission.is_reported and bool(readable_subsets(viewer, submission))


def ticked_entry(viewer: Viewer, board: Board, address: Address) -> Entry | None:
    """The first entry of a comparison, while the reader looks for the second."""
    if not address.entry.isdecimal():
        return None
    found = Submission.objects.filter(pk=int(address.entry), phase__task=board.phase.task).first()
    return entry_of(viewer, found) if found and is_comparable(viewer, found, board.phase) else None


def own_entries_beside(viewer: Viewer, first: Submission) -> list[Submission]:
    """All that the viewer's team could compare with `first`. A board lists only the best of them."""
    others = own_submissions(viewer, first.phase.task).filter(status=Status.SCORED).exclude(pk=first.pk)
    return [other for other in others if is_comparable(viewer, other, first.phase)]


def way_back(address: Address, phase: Phase) -> Address:
    """The board that the reader came from, or else the phase's. A trial has none of its own."""
    return replace(address, phase=address.phase or ("" if phase.is_trial else phase.slug), entry="")


def pair_or_404(user: Visitor, *, first: int, second: int, subset: str | None) -> Pair:
    """With no subset, the private one if the viewer may read it."""
    viewer, one = submission_or_404(user, submission=first)
    _, other = submission_or_404(user, submission=second)
    if not one.phase.active_setup or one.phase.active_setup != other.phase.active_setup:
        raise Http404
    if one.is_reported or other.is_reported:
        raise Http404
    readable = readable_subsets(viewer, other)
    subsets = [each for each in readable_subsets(viewer, one) if each in readable]
    if not subsets or (subset and subset not in subsets):
        raise Http404
    return Pair(viewer, one, other, subsets, Subset(subset or subsets[-1]))
