"""The part of a bundle's plan that bears on scores: a task's options, and each phase's truth and dates."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, cast

from django.utils import timezone

from competitions.catalog.models import Phase, ScoringSetup, StoredFile, Task
from competitions.catalog.prepared import configured_protocol, file_options
from competitions.catalog.setups import KEPT_SIDES, Rules, Split, draft_setup, rules_of, save_setup
from competitions.catalog.site_limits import check_protocol
from competitions.leaderboards.recording import request_rankings
from competitions.organizing.bundles.manifest import MANIFEST_NAME, PhaseEntry, SplitEntry, TaskEntry
from competitions.organizing.bundles.rows import RowChange, located, named_values, shown, supposing
from competitions.organizing.fairness import check_setup
from competitions.organizing.rescoring import adopt, has_entries
from competitions.organizing.schedule import SCHEDULE_FIELDS, check_schedule, fix_imported_schedule, is_untried
from competitions.organizing.truth import rules_source
from competitions.submissions.finals import record_finals
from evaluation.findings import Refusal, quoted, refuse
from evaluation.options import parse
from evaluation.registry import protocol_class

if TYPE_CHECKING:
    from competitions.organizing.bundles.plan import Plan

RESCORED = "Entries will be rescored. The leaderboard stays as it is until you switch."


class TaskPlan:
    def __init__(self, plan: "Plan", change: RowChange, entry: TaskEntry) -> None:
        self.plan = plan
        self.change = change
        self.row = cast(Task, change.row)
        pairs = plan.matched(Phase, self.row, entry, "phases", place=f"{change.place}.")
        self.stored_phases = [] if change.is_new else list(self.row.phases.all())
        with located(change.place):
            self._plan_rules(entry)
        # New options hold for a phase that the bundle lacks, too.
        named = [each.slug for each in entry.phases]
        for phase in self.stored_phases:
            if phase.slug not in named and self.has_new_rules:
                plan.changes.append(RowChange(phase, change.place))
                pairs.append((plan.changes[-1], PhaseEntry(slug=phase.slug, title=phase.title)))
        self.phases: list[PhasePlan] = []
        # A post-competition phase needs the one that it continues.
        for phase_change, phase_entry in sorted(pairs, key=_is_continuation):
            self.phases.append(PhasePlan(self, phase_change, phase_entry))

    @property
    def has_new_rules(self) -> bool:
        return not self.change.before.keys().isdisjoint(Rules._fields)

    def prepare(self) -> None:
        # Default finals go by the main ranking. Record those that are due now, so that the update cannot change them.
        for phase in [] if self.change.is_new else Phase.objects.filter(task=self.row):
            record_finals(phase)

    def save(self) -> None:
        self.change.save()
        for phase in self.phases:
            phase.save()
        request_rankings(self.row)

    def _plan_rules(self, entry: TaskEntry) -> None:
        task, change = self.row, self.change
        present = Rules(change.before.get("protocol", task.protocol), task.options)
        # An export during a rescoring has the rules in use. It must not undo that rescoring.
        known = [present, *(rules_of(each.setup) for each in self.stored_phases if each.setup and each.next_setup)]
        known = [rules for rules in known if rules.protocol == entry.protocol and not change.is_new]
        named = self._named_options(entry, known)
        options = (present.options if present in known else {}) | named
        wanted = Rules(entry.protocol, options)
        protocol = configured_protocol(*wanted, task.limits)
        if not self.plan.is_new:
            check_protocol(protocol, self.plan.competition.own_runtimes())
        is_known = any(_agree(named, rules) for rules in known)
        change.set((present if is_known else wanted)._asdict())
        if "options" in change.before and not self.plan.is_new:
            try:
                protocol.options.check_change(present.options)
            except ValueError as error:
                refuse("", "options", str(error))
            names = [name for name in present.options | options if present.options.get(name) != options.get(name)]
            change.wording["options"] = [
                f"options.{name}: {_shown_option(present, name)} → {_shown_option(wanted, name)}" for name in names
            ]
        self.plan.leave(change, [f"options.{name}" for name in options if name not in entry.options])
        former = [each for each in self.stored_phases if each.setup and each.setup.protocol != task.protocol]
        if "rankings" in change.before and any(map(has_entries, former)):
            change.set({"rankings": change.before["rankings"]})
            self.plan.notes.append(
                f"{task}: Its rankings stay until you switch to the new protocol. Then update again."
            )

    def _named_options(self, entry: TaskEntry, known: list[Rules]) -> dict[str, Any]:
        """A file option holds a stored file's key."""
        options, files = dict(entry.options), self.plan.files
        for name in filter(options.get, file_options(entry.protocol)):
            candidates = StoredFile.objects.filter(key__in=[rules.options.get(name) for rules in known])
            same = next((file for file in candidates.reverse() if files.is_same(str(options[name]), file)), None)
            options[name] = cast(StoredFile, same or files.stored(str(options[name]), None)).key
        if self.plan.bundle.manifest.format == 1:
            return {**protocol_class(entry.protocol).format_1_defaults, **options}
        return options


class PhasePlan:
    def __init__(self, task: TaskPlan, change: RowChange, entry: PhaseEntry) -> None:
        self.plan = task.plan
        self.change = change
        self.row = cast(Phase, change.row)
        self.draft: ScoringSetup | None = None
        self.truth_files: list[StoredFile] = []
        # The phase's setups as they will be, on which the rules for its dates depend.
        self.setups: dict[str, ScoringSetup | None] = {}
        self._plan_references(task, entry)
        self._plan_setup(task, entry)
        self._plan_schedule(entry)

    def save(self) -> None:
        self.change.save(**self.setups)
        if self.draft:
            # Until the whole plan is saved, its own undo stack must still delete the files.
            save_setup(self.draft, self.truth_files, ExitStack())
            adopt(self.row, self.draft)

    def check(self) -> None:
        """Once every phase is saved. Raises Refusal."""
        saved = Phase.objects.get(pk=self.row.pk)
        with located(self.change.place):
            if self.draft:
                check_setup(saved, self.draft)
                if self.plan.competition.published and not self.change.as_read["setup"] and is_untried(self.draft):
                    refuse("", "example", "is needed to prove the scorer, as the competition is published")
            for continuation in saved.continuations.all() if self.change.before else []:
                check_schedule(continuation)

    def _plan_references(self, task: TaskPlan, entry: PhaseEntry) -> None:
        place, phase = self.change.place, self.row
        if slug := entry.continues or (phase.continues and phase.continues.slug):
            candidates = [*(planned.row for planned in task.phases), *task.stored_phases]
            original = next((each for each in candidates if each.slug == slug != phase.slug), None)
            if not original or original.continues or original.is_trial:
                refuse(MANIFEST_NAME, place, "must continue another phase of its task, which is ranked and has truth")
            self.change.set({"continues": original})
        if phase.continues and entry.truth:
            refuse(MANIFEST_NAME, place, "continues another phase, and so must have no truth of its own")
        if entry.images:
            if entry.images not in self.plan.image_sets:
                refuse(MANIFEST_NAME, place, f"{quoted(entry.images)} is not the name of one of image_sets")
            self.change.set({"images": self.plan.image_sets[entry.images]})

    def _plan_setup(self, task: TaskPlan, entry: PhaseEntry) -> None:
        phase, plan = self.row, self.plan
        latest = phase.next_setup or phase.setup
        # As with options, the truth in use is no change while a rescoring is undecided.
        known = [setup for setup in (phase.next_setup, phase.setup) if setup]
        encoding = self._truth_encoding(entry.truth)
        is_known = any(plan.files.are_same(entry.truth, each.truth.files.all(), encoding) for each in known)
        truth = [] if is_known else entry.truth
        if latest:
            held = {"truth": latest.truth, "example": latest.example, "split": latest.has_split}
            plan.leave(self.change, [name for name in held if held[name] and not getattr(entry, name)])
        elif not truth:
            return
        example, split = None, None
        if entry.example and not any(
            each.example and plan.files.is_same(entry.example, each.example) for each in known
        ):
            example = plan.files.stored(entry.example, None)
        if entry.split and not any(self._has_split(setup, entry.split) for setup in known):
            listed = plan.files.stored(entry.split.private_list, None)
            split = Split(listed, entry.split.private_share, entry.split.seed)
        rules = rules_of(task.row if task.has_new_rules else rules_source(phase))
        if latest and not (truth or example or split) and rules == rules_of(latest):
            if phase.next_setup:
                plan.left_alone.append(f"{self.change.title}: its undecided rescoring")
            return
        self.draft, self.truth_files = draft_setup(
            phase,
            plan.undo,
            truth_files=[plan.bundle.file(name) for name in truth],
            encoding=encoding,
            dropped_samples=entry.dropped_samples,
            example=example,
            split=split,
            rules=rules,
            note="From a bundle",
            actor=plan.actor,
        )
        is_rescored = bool(latest and has_entries(phase))
        self.setups = {"next_setup": self.draft} if is_rescored else {"setup": self.draft, "next_setup": None}
        self.change.wording["scoring"] = self._setup_lines(self.draft, latest, has_new_split=bool(split))
        if is_rescored:
            replaced = " This replaces the rescoring that is undecided." if phase.next_setup else ""
            self.change.wording["rescoring"] = [RESCORED + replaced]

    def _setup_lines(self, draft: ScoringSetup, latest: ScoringSetup | None, *, has_new_split: bool) -> list[str]:
        lines = []
        if self.truth_files:
            former = f"version {latest.truth.number}{_of_samples(latest)}" if latest else "none"
            lines.append(f"truth: {former} → {', '.join(map(shown, self.truth_files))}{_of_samples(draft)}")
        if latest and draft.example != latest.example:
            lines.append(f"example: {shown(latest.example)} → {shown(draft.example)}")
        if has_new_split:
            redrawn = ", with another seed" if latest and latest.split_seed != draft.split_seed else ""
            lines.append(f"split: {latest.split_label if latest else 'none'} → {draft.split_label}{redrawn}")
        if latest and rules_of(latest) != rules_of(draft):
            lines.append("scoring: under the task's new options")
        return lines + [f"warning: {warning}" for warning in draft.warnings]

    def _has_split(self, setup: ScoringSetup, split: SplitEntry) -> bool:
        if split.private_list:
            return bool(setup.private_list and self.plan.files.is_same(split.private_list, setup.private_list))
        if split.seed not in ("", setup.split_seed):
            return False
        if setup.private_list:
            # A correction may have turned this share into a list, so that no sample changed sides.
            was_share = self.row.setups.filter(private_share=split.private_share, split_seed=setup.split_seed).exists()
            return bool(split.private_share) and was_share and setup.private_list.name == KEPT_SIDES
        return setup.private_share == split.private_share

    def _truth_encoding(self, names: list[str]) -> str:
        stated = set(map(self.plan.bundle.encoding, names)) - {""}
        if len(stated) > 1:
            advice = "has truth in several encodings; save all but one of them as UTF-8"
            refuse(MANIFEST_NAME, self.change.place, advice)
        return stated.pop() if stated else ""

    def _plan_schedule(self, entry: PhaseEntry) -> None:
        change, phase = self.change, self.row
        stored = {name: change.before.get(name, getattr(phase, name)) for name in SCHEDULE_FIELDS}
        if reason := not change.is_new and self._why_dates_stay(supposing(phase, **stored)):
            if not change.before.keys().isdisjoint(stored):
                self.plan.notes.append(f"{phase}: Its dates and its leaderboard's mode stay as they are. {reason}")
            change.set(stored)
            return
        mended = supposing(phase, **self.setups)
        notes = fix_imported_schedule(mended)
        taken = {name: getattr(mended, name) for name in stored}
        if not change.is_new:
            # As in the admin, dates that do not fit are refused. It mends only what the first import has mended,
            # and a freeze or a reveal that is left over from another mode.
            left_over = {"freeze_at", "reveal_at"}.difference(named_values(entry))
            taken = {name: value for name, value in taken.items() if value == stored[name] or name in left_over}
        change.set(taken)
        self.plan.notes += [f"{phase}: {note}" for note in notes]

    def _why_dates_stay(self, stored: Phase) -> str:
        """A stale bundle must not undo "Close now" or "Reveal now", nor show what cannot be hidden again."""
        wanted, now = self.row, timezone.now()
        if stored.reveal_at and stored.reveal_at <= now:
            return "It has been revealed."
        if stored.has_closed_by(now) and not wanted.has_closed_by(now):
            return "It has closed, and only the admin reopens a phase."
        is_past = wanted.reveal_at is not None and wanted.reveal_at <= now
        if not stored.is_revealed and (is_past or (wanted.is_revealed and has_entries(stored.original))):
            return "Those of the bundle would show its scores at once, which only the admin does."
        return ""


def _of_samples(setup: ScoringSetup) -> str:
    """An outside scorer may name none."""
    return f", of {setup.sample_count:,} samples" if setup.sample_count else ""


def _is_continuation(pair: tuple[RowChange, PhaseEntry]) -> bool:
    change, entry = pair
    return bool(entry.continues or change.as_read["continues"])


def _agree(options: dict[str, Any], rules: Rules) -> bool:
    """Whether these options change nothing in the rules. Spelling out a default is the same as leaving it out."""
    declared = protocol_class(rules.protocol).options_type
    try:
        return parse(declared, rules.options | options) == parse(declared, rules.options)
    except Refusal:
        return False


def _shown_option(rules: Rules, name: str) -> str:
    if name not in rules.options:
        return "its default"
    value = rules.options[name]
    file = StoredFile.objects.filter(key=value).first() if isinstance(value, str) else None
    return shown(file) if file else repr(value)
