"""Turning an organizer's decisions on suspects into a new version of the truth."""

from contextlib import ExitStack

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db import models

from competitions.accounts.models import User
from competitions.catalog.models import Phase, TruthAudit
from competitions.catalog.storage import open_stored, stored_content
from competitions.leaderboards.audits import StoredAudit, stored_audit
from competitions.organizing.truth import change_truth
from evaluation.corrections import Correction, Corrections, parse_corrections
from evaluation.findings import Findings
from evaluation.formats.files import CORRECTIONS_NAME, is_corrections


class Decision(models.TextChoices):
    KEEP = "keep", "Keep the truth"
    ACCEPT = "accept", "Accept the answer"
    SET_ASIDE = "aside", "Set the sample aside"


def decided_corrections(stored: StoredAudit, decisions: dict[str, str]) -> Corrections:
    set_aside, correct = set(), []
    for number, suspect in enumerate(stored.result.suspects):
        name, decision = stored.names[suspect.sample], decisions.get(stored.key(number))
        if decision == Decision.SET_ASIDE:
            set_aside.add(name)
        elif decision == Decision.ACCEPT:
            correct.append(Correction(name, suspect.agreed, suspect.word, suspect.field))
    return Corrections(sorted(set_aside), correct)


def why_not_applicable(phase: Phase, audit: TruthAudit) -> str:
    if phase.next_setup_id:
        return "A rescoring is undecided. Switch to it or discard it before you apply more decisions."
    if phase.setup_id != audit.setup_id:
        return "The truth or the scoring has changed since this audit. Run it again."
    return ""


def apply_decisions(phase: Phase, *, actor: User) -> None:
    """The new version has the same files, and a file of all corrections so far. Raises ValidationError or Refusal."""
    audit = TruthAudit.objects.get(phase=phase)
    if reason := why_not_applicable(phase, audit):
        raise ValidationError(reason)
    stored = stored_audit(audit)
    new = decided_corrections(stored, audit.decisions) if stored else Corrections()
    if new == Corrections():
        raise ValidationError("No decision changes the truth. Accept an answer, or set a sample aside.")
    present, corrections = list(audit.setup.truth.files.all()), Corrections()
    with ExitStack() as opened:
        files = [opened.enter_context(open_stored(file)) for file in present if not is_corrections(file.name)]
        for file in present:
            if is_corrections(file.name):
                corrections += parse_corrections(stored_content(file), file.name, Findings())
        change_truth(
            phase,
            actor=actor,
            files=[*files, ContentFile((corrections + new).as_file(), name=CORRECTIONS_NAME)],
            encoding=max(file.encoding for file in present),
            note=f"From an audit: {len(new.correct):,} corrected, {len(new.set_aside):,} set aside.",
        )
