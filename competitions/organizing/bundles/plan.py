"""What a bundle changes in a competition, be that a new one or one that is running.

All that is slow happens first, in memory and in storage. One short transaction then saves everything. What the bundle
does not name stays as it is, so nothing is ever deleted.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from django.db import transaction
from django.db.models import Model

from competitions.accounts.models import User
from competitions.catalog.logos import check_picture
from competitions.catalog.models import (
    Announcement,
    Competition,
    Download,
    Event,
    FactField,
    Figure,
    ImageSet,
    OverallRanking,
    Page,
    Runtime,
    Task,
    audit,
)
from competitions.catalog.runtime_building import request_builds
from competitions.catalog.site_limits import allowed_path
from competitions.organizing.bundles import manifest
from competitions.organizing.bundles.files import BundleFiles
from competitions.organizing.bundles.manifest import MANIFEST_NAME, Bundle
from competitions.organizing.bundles.overall import OverallPlan
from competitions.organizing.bundles.rows import RowChange, located
from competitions.organizing.bundles.tasks import TaskPlan
from competitions.organizing.deleting import releasing_files
from competitions.organizing.fairness import no_new_conflicts
from evaluation.findings import refuse

OUTDATED = "The competition was changed meanwhile, so nothing was applied. Run the update again."


class Plan:
    def __init__(self, bundle: Bundle, competition: Competition, actor: User | None, undo: ExitStack) -> None:
        self.bundle = bundle
        self.competition = competition
        self.actor = actor
        self.undo = undo
        self.files = BundleFiles(bundle)
        undo.callback(self.files.delete_new)
        self.is_new = competition._state.adding
        self.changes: list[RowChange] = []
        self.left_alone: list[str] = []
        # Where the plan departs from the bundle, and why.
        self.notes: list[str] = []
        self.image_sets: dict[str, Model] = {}
        self._plan_competition(bundle.manifest)
        self._plan_runtimes(bundle.manifest)
        rankings = self.matched(OverallRanking, competition, bundle.manifest, "overall_rankings")
        self._overall = [OverallPlan(change, entry) for change, entry in rankings]
        self._own, *self._content = self.changes
        self.tasks = [
            TaskPlan(self, change, entry) for change, entry in self.matched(Task, competition, bundle.manifest, "tasks")
        ]

    def differences(self) -> list[str]:
        lines = []
        for change in self.changes:
            if change.is_new or change.lines():
                lines.append(f"{'Add' if change.is_new else 'Change'} {change.title}")
                lines += [f"  {line}" for line in change.lines()]
        return lines

    def apply(self, *, dry_run: bool = False) -> None:
        """All or nothing. A dry run makes every check, and then keeps nothing. Raises Refusal."""
        for task in self.tasks:
            task.prepare()
        with transaction.atomic():
            if self.competition.event and not self.competition.event.pk:
                self.competition.event.save()
            if self.is_new:
                self._own.save()
                self.competition.organizers.set([self.actor] if self.actor else [])
            with releasing_files(self.competition.pk):
                self._save()
            transaction.set_rollback(dry_run)
            if not dry_run:
                # A commit that reports an error may still have happened, so from here on the files stay.
                self.undo.pop_all()

    def matched(
        self,
        model: type[Model],
        parent: Any,
        described: manifest.Entry,
        name: str,
        *,
        by: str = "slug",
        place: str = "",
    ) -> list[tuple[RowChange, Any]]:
        """Pair each entry of the list `name` with the parent's row of the same `by`, or with a new one."""
        entries, owner = getattr(described, name), {parent._meta.model_name: parent}
        has_position = hasattr(model, "position")
        rows = model._default_manager.order_by("position" if has_position else "pk", "pk")
        stored = [] if parent._state.adding else list(rows.filter(**owner))
        unmatched, pairs = list(stored), []
        for index, entry in enumerate(entries):
            row = next((row for row in unmatched if getattr(row, by) == getattr(entry, by)), None) or model()
            unmatched = [other for other in unmatched if other is not row]
            setattr(row, parent._meta.model_name, parent)
            pairs.append((self._planned(row, entry, f"{place}{name}[{index}]"), entry))
        self.left_alone += [RowChange(row, "").title for row in unmatched]
        ordered = [change.row for change, _ in pairs]
        if has_position and ordered != [row for row in stored if row not in unmatched]:
            for position, (change, _) in enumerate(pairs):
                change.set({"position": position})
        return pairs

    def leave(self, change: RowChange, subjects: Sequence[str]) -> None:
        if subjects and not change.is_new:
            self.left_alone.append(f"{change.title}: {', '.join(subjects)}")

    def _planned(self, row: Model, entry: manifest.Entry, place: str) -> RowChange:
        change = RowChange(row, place)
        self.leave(change, change.take(entry))
        self.changes.append(change)
        return change

    def _plan_competition(self, described: manifest.Manifest) -> None:
        competition, bundle = self.competition, self.bundle
        own = self._planned(competition, described, "")
        if described.logo:
            check_picture(bundle.file(described.logo), "logo")
        own.set({"logo": self.files.stored(described.logo, competition.logo)})
        self.leave(own, ["logo"] if competition.logo and not described.logo else [])
        if described.event.strip():
            own.set({"event": Event.titled(described.event)})
        self.leave(own, ["event"] if competition.event and not described.event.strip() else [])
        for change, figure in self.matched(Figure, competition, described, "figures"):
            check_picture(bundle.file(figure.file), "figure")
            change.set({"file": self.files.stored(figure.file, getattr(change.row, "file", None))})
        for change, page in self.matched(Page, competition, described, "pages"):
            path = f"pages/{page.slug}.md"
            change.set({"body": bundle.text(path, bundle.encoding(path))})
        self.matched(Announcement, competition, described, "announcements", by="title")
        self.matched(FactField, competition, described, "facts", by="key")
        for change, download in self.matched(Download, competition, described, "downloads", by="title"):
            self._plan_source(change, download, file_field="file", path_field="path")
        for change, images in self.matched(ImageSet, competition, described, "image_sets", by="title"):
            self._plan_source(change, images, file_field="archive", path_field="folder")
            self.image_sets[images.name] = change.row

    def _plan_runtimes(self, described: manifest.Manifest) -> None:
        planned = []
        for change, entry in self.matched(Runtime, self.competition, described, "runtimes", by="name"):
            runtime = cast(Runtime, change.row)
            change.set({"archive": self.files.stored(entry.archive, runtime.archive)})
            if change.is_new:
                planned.append(runtime)
            elif change.before:
                refuse(MANIFEST_NAME, change.place, "differs from the runtime of that name; give it a new name")
            if not (runtime.archive or runtime.packages or runtime.reference):
                refuse(MANIFEST_NAME, change.place, "needs an archive, packages or a reference")
        self.competition.unsaved_runtimes = planned

    def _plan_source(self, change: RowChange, entry: manifest.Entry, *, file_field: str, path_field: str) -> None:
        name, path = getattr(entry, file_field), getattr(entry, path_field) or ""
        if bool(name) == bool(path):
            refuse(MANIFEST_NAME, change.place, "needs either a file in the bundle or a path on the server")
        if path:
            with located(change.place):
                allowed_path(path)
        file = self.files.stored(name, getattr(change.row, file_field)) if name else None
        change.set({file_field: file, path_field: path})

    def _save(self) -> None:
        if any(change.is_outdated() for change in self.changes):
            refuse("", "", OUTDATED)
        phases = [phase for task in self.tasks for phase in task.phases]
        with ExitStack() as checks:
            if stored := [phase.row for phase in phases if not phase.change.is_new]:
                checks.enter_context(located(""))
                checks.enter_context(no_new_conflicts(stored))
            for change in self._content if self.is_new else [self._own, *self._content]:
                change.save()
            for task in self.tasks:
                task.save()
            for ranking in self._overall:
                ranking.save()
        request_builds(self.competition.unsaved_runtimes)
        # A new competition may have conflicts: it cannot be published until they are mended.
        if not self.is_new:
            for phase in phases:
                phase.check()
            lines = self.differences() + [text for change in self.changes for text in change.former_texts()]
            audit(self.competition.pk, self.actor, "Updated from a bundle", "\n".join(lines))


@contextmanager
def planning(bundle: Bundle, competition: Competition, *, actor: User | None) -> Iterator[Plan]:
    """Unless the block applies the plan, nothing is kept. Raises Refusal."""
    with ExitStack() as undo:
        yield Plan(bundle, competition, actor, undo)
