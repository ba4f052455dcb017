"""One leaderboard: a phase, a subset, a ranking and perhaps a division, as far as the reader may see them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from django.db.models import BigIntegerField, Case, Count, ExpressionWrapper, F, Q, QuerySet, Sum, When, Window
from django.db.models.expressions import Combinable
from django.db.models.functions import RowNumber

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import BoardRows, FactField, Phase, ScoringSetup, Subset
from competitions.leaderboards.divisions import Division, Filter, divisions_of
from competitions.leaderboards.fetching import FLOAT, INTEGER, TIME, arrays_of
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import Places, Standings, Version, hashed, ranked
from competitions.participants.access import (
    LISTED_METHOD,
    LISTED_TEAM,
    BoardVisibility,
    listable_entries,
    listed_entries,
)
from competitions.participants.models import Team
from competitions.submissions.finals import had_visibility, is_final_entry, unrecorded_finals
from competitions.submissions.models import Method, Origin, Submission, Visibility
from evaluation.protocol import Metric, Ranking

# How many scores to look at for each row that is wanted, before looking at them all.
SCORES_PER_ROW = 4
# Further down a board, ranking all of it is quicker than looking up each score on the way.
LONGEST_TOP = 500
# The note on a download that shows more than the public sees.
FULL_VIEW = "Organizers' full view, not for publication"

BEST_FIRST = ("sort_key", "submission__received_at", "submission_id")
IS_BASELINE = Q(submission__team__is_baseline=True)
IS_UPLOADED = Q(submission__origin=Origin.UPLOADED)


@dataclass(frozen=True)
class Board:
    phase: Phase
    setup: ScoringSetup
    visibility: BoardVisibility
    ranking: Ranking
    division: Division | None = None
    # They hide rows from pages and exports, and change no rank. See `paging.filtered_places`.
    filters: tuple[Filter, ...] = ()
    # Set on a board made by `siblings`, so that the finals are looked up once for all rankings.
    sibling_of: "Board | None" = field(default=None, compare=False)

    @cached_property
    def all_columns(self) -> list[Metric]:
        return columns_of(self.phase.task, self.setup)

    @cached_property
    def columns(self) -> list[Metric]:
        """Those that the page shows."""
        return [column for column in self.all_columns if column.on_leaderboard or column == self.metric]

    @cached_property
    def metric(self) -> Metric:
        return next(column for column in self.all_columns if column.key == self.ranking.metric)

    @cached_property
    def fact_fields(self) -> list[FactField]:
        """Those whose answers the reader may see."""
        if self.sibling_of:
            return self.sibling_of.fact_fields
        fields = FactField.objects.filter(competition=self.phase.task.competition_id)
        return [fact for fact in fields if self.visibility.privileged or not fact.organizers_only]

    @cached_property
    def fact_columns(self) -> list[FactField]:
        return [fact for fact in self.fact_fields if fact.on_leaderboard]

    @property
    def divisions(self) -> list[Division]:
        return divisions_of(self.fact_fields)

    def within(self, division: Division | None) -> "Board":
        return replace(self, division=division, sibling_of=self)

    @property
    def rankings(self) -> list[Ranking]:
        return rankings_of(self.phase.task, self.setup)

    @property
    def siblings(self) -> list["Board"]:
        """The same entries under each of the task's rankings."""
        return [
            self if ranking == self.ranking else replace(self, ranking=ranking, sibling_of=self)
            for ranking in self.rankings
        ]

    @property
    def table(self) -> QuerySet[Score]:
        """Every score under this ranking, also those that the reader may not see."""
        return Score.objects.filter(setup=self.setup, subset=self.visibility.subset, ranking=self.ranking.metric)

    @cached_property
    def version(self) -> Version:
        if self._is_loaded or self._lists_finals:
            return self.standings.version
        # The same as that of the standings, and quicker.
        scores, owner = self.ranked_scores(in_bulk=True), self._owner
        checksum = Sum(hashed(F("pk"), owner), default=0, output_field=BigIntegerField())
        return Version(**scores.aggregate(row_count=Count(owner, distinct=True), checksum=checksum))

    @property
    def count(self) -> int:
        return self.version.row_count

    def top(self, length: int) -> Places:
        """The first places. Most readers want the top, and numbering it alone is quick."""
        if length <= LONGEST_TOP and not self._is_loaded:
            scores = self.ranked_scores().order_by(*BEST_FIRST).values_list("pk", "sort_key", self._owner)
            best = np.array(list(scores[: length * SCORES_PER_ROW]), f"{INTEGER},{FLOAT},{INTEGER}")
            kept, ranks = ranked(best["f1"], best["f2"])
            # This usually fills the page. It does not if most leading scores are by the same few methods.
            if len(kept) >= length or len(best) < length * SCORES_PER_ROW:
                return list(zip(best["f0"][kept].tolist(), ranks.tolist(), strict=True))[:length]
        return self.standings.places(slice(length))

    @property
    def _is_loaded(self) -> bool:
        return "standings" in vars(self)

    @property
    def _lists_finals(self) -> bool:
        """A private board lists only finals. It is short, so reading it whole is the quickest way to count it."""
        return self.visibility.subset == Subset.PRIVATE

    @cached_property
    def unrecorded(self) -> list[int]:
        if self.sibling_of:
            return self.sibling_of.unrecorded
        return unrecorded_finals(self.phase.original, self.setup, returning=self.visibility.returning)

    @cached_property
    def has_imports(self) -> bool:
        """Most boards have none, and are ranked more quickly for knowing it."""
        if self.sibling_of:
            return self.sibling_of.has_imports
        phases = {self.phase.pk, self.phase.original.pk}
        return Submission.objects.filter(phase__in=phases, origin__in=[Origin.IMPORTED, Origin.REPORTED]).exists()

    @cached_property
    def standings(self) -> Standings:
        """Each method's or team's best score."""
        score = ("pk", INTEGER), ("sort_key", FLOAT), (self._owner, INTEGER)
        entry = ("submission", INTEGER), ("submission__method", INTEGER), ("submission__received_at", TIME)
        return Standings.of(*arrays_of(self.ranked_scores(in_bulk=True), *score, *entry))

    def ranked_scores(self, *, in_bulk: bool = False) -> QuerySet[Score]:
        """The scores that count: all listed ones or, if private, those of finals, baselines and later phases.

        An imported entry is no team's final, and is there if it is marked so.
        `in_bulk` gives the same scores, sooner for reading them all and later for reading a few.
        """
        original, visibility, ranking = self.phase.original, self.visibility, self.ranking.metric
        listed = Score.objects.filter(self._is_listed(in_bulk=in_bulk), setup=self.setup, ranking=ranking)
        if self.division:
            listed = self.division.among(listed)
        scores = listed.filter(subset=visibility.subset, submission__phase__in={self.phase.pk, original.pk})
        if visibility.subset == Subset.PUBLIC:
            return scores
        baselines = listed.filter(IS_BASELINE, subset=Subset.PUBLIC, submission__phase=original)
        row = F("submission__method"), F("submission__origin")
        placed = baselines.annotate(place=Window(RowNumber(), partition_by=row, order_by=BEST_FIRST))
        imports = original.submissions.filter(origin__in=[Origin.IMPORTED, Origin.REPORTED], is_final=True)
        # By ids alone, so that the database can pass over the other scores before it joins any.
        counts = (
            is_final_entry(original, self.unrecorded, through="submission__", ranking=ranking)
            | Q(submission__in=placed.filter(place=1).values("submission"))
            | Q(submission__in=imports.values("pk"))
        )
        return scores.filter(counts | Q(submission__phase=self.phase) if self.phase.continues_id else counts)

    def _is_listed(self, *, in_bulk: bool) -> Q:
        if not in_bulk:
            return listed_entries(self.visibility, through="submission__")
        # Few are left off, so finding those takes half the time of joining each entry to its team and method.
        competition = self.phase.task.competition_id
        teams = Team.objects.filter(competition=competition).exclude(**LISTED_TEAM)
        methods = Method.objects.filter(team__competition=competition).exclude(**LISTED_METHOD)
        is_left_off = Q(submission__team__in=teams) | Q(submission__method__in=methods)
        return listable_entries(self.visibility, through="submission__") & ~is_left_off

    @cached_property
    def _owner(self) -> Combinable:
        """A number for the method or team whose entries compete for one row.

        Post-competition entries get rows of their own, and displace no original one.
        Nor does an imported entry displace an uploaded one, and each reported entry has a row to itself.
        """
        phase, visibility = self.phase, self.visibility
        owner: Combinable
        owner = _part_of_team(phase, visibility) if phase.task.board_rows == BoardRows.TEAM else F("submission__method")
        if self.has_imports:
            cases = When(IS_UPLOADED, then=owner), When(submission__origin=Origin.IMPORTED, then=-2 * owner)
            owner = Case(*cases, default=-2 * F("submission") - 1, output_field=BigIntegerField())
        if not phase.continues_id:
            return owner
        is_later = Case(When(submission__phase=phase, then=1), default=0)
        return ExpressionWrapper(2 * owner + is_later, BigIntegerField())


def _part_of_team(phase: Phase, visibility: BoardVisibility) -> Case:
    """The owner of a row on a board that lists teams. Each baseline has a row, and so have a team's anonymous methods.

    If named and anonymous methods shared a row, a team's name would vanish just as an anonymous row took the lead,
    which would unmask it. Finals use the visibility at the deadline, so that hiding a name later adds no row.
    """
    is_anonymous = Q(submission__method__visibility=Visibility.ANONYMOUS)
    if visibility.subset == Subset.PRIVATE:
        is_final = Q(submission__phase=phase.original)
        was_anonymous = had_visibility(phase.original, Visibility.ANONYMOUS, through="submission__")
        is_anonymous = (is_final & was_anonymous) | (~is_final & is_anonymous)
    team, method = F("submission__team"), F("submission__method")
    cases = When(IS_BASELINE, then=3 * method + 2), When(is_anonymous, then=3 * team + 1)
    return Case(*cases, default=3 * team, output_field=BigIntegerField())
