"""An audit of one truth. The command line and the workers both go through here."""

from collections.abc import Mapping
from pkgutil import resolve_name

from msgspec import Struct

from evaluation.arrays import Bools
from evaluation.audit.best import BestAnswers, Headroom
from evaluation.audit.suspects import LEAST_TEAMS, Poll, Suspect
from evaluation.formats.json_objects import collector_paused
from evaluation.pipeline import ALL_SAMPLES, Measures
from evaluation.protocol import AnyProtocol, Scored, Truth

NO_VOTES = "This protocol gives no suspects: its answers are not labels, texts or boxes that methods can agree on."
FEW_TEAMS = f"Suspects need entries of at least {LEAST_TEAMS} teams."


class AuditResult(Struct):
    """`headroom` is by subset, and empty if the protocol has no score for one sample."""

    suspects: list[Suspect]
    why_no_suspects: str
    entries: int
    teams: int
    headroom: dict[str, Headroom]


class Audit:
    def __init__(self, protocol: AnyProtocol, truth: Truth, subsets: Mapping[str, Bools] | None = None) -> None:
        self._protocol, self._truth, self._counted = protocol, truth, truth.counted()
        self._subsets = subsets or {ALL_SAMPLES: self._counted}
        ranked = [
            metric for ranking in protocol.rankings for metric in protocol.metrics if metric.key == ranking.metric
        ]
        self.main = next(iter([*ranked, *protocol.metrics]), None)
        self._best: dict[str, BestAnswers] = {}
        self._poll = Poll()
        self._teams: list[object] = []

    def add(self, team: object, method: str, scored: Scored, measures: Mapping[str, Measures]) -> bool:
        """Of a team's entries, only the best one votes. False for one that is left out, having no main score."""
        if not (self.main and all(self.main.key in measures[subset].metrics for subset in self._subsets)):
            return False
        self._teams.append(team)
        explain = resolve_name(self._protocol.explanation)
        for subset, chosen in self._subsets.items():
            explanation = explain(self._protocol, self._truth, scored, chosen, measures[subset])
            if subset not in self._best:
                self._best[subset] = BestAnswers(self._protocol, self.main, chosen)
            self._best[subset].add(explanation)
        if len(self._subsets) > 1:
            explanation = explain(self._protocol, self._truth, scored, self._counted, Measures({}, {}))
        # Making votes takes many small lists, which would have the collector search the whole truth again and again.
        with collector_paused():
            if votes := explanation.votes():
                self._poll.add(team, method, votes, self._counted)
        return True

    def result(self, most_suspects: int | None = None) -> AuditResult:
        teams = len(set(self._teams))
        why_not = NO_VOTES if teams and not self._poll.voters else FEW_TEAMS if teams < LEAST_TEAMS else ""
        headroom = {subset: found for subset, best in self._best.items() if (found := best.headroom())}
        return AuditResult(
            self._poll.suspects(self._counted, most_suspects), why_not, len(self._teams), teams, headroom
        )
