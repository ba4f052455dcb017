"""Correcting an entry's answers to the fact sheet, by its team or by an organizer."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import FactKind, Phase, audit, lock_competition
from competitions.catalog.storage import storing
from competitions.merging import MergingForm, Outdated
from competitions.submissions.facts import (
    PREFIX,
    answer_text,
    answers_in,
    attach_pdfs,
    check_keys,
    delete_pdfs,
    form_field,
    split_answers,
)
from competitions.submissions.models import Submission
from competitions.submissions.pdfs import StoredPdf, pdf_url
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.retention import REMOVED, UNCOUNTED, files_are_removed

FIXED = "Divisions were fixed at the deadline. Only an organizer can move this entry to another."


class AnswersForm(MergingForm, forms.Form):
    """A team cannot take a required answer away, or change a division after the deadline. An organizer can."""

    explanation = "The audit log notes each change, with the answer that it replaces."

    def __init__(
        self,
        data: Mapping[str, Any] | None,
        *,
        entry: Submission,
        files: Any = None,
        by_team: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.files = files or self.files
        self.entry = entry
        self.by_team = by_team
        self.questions = list(entry.team.competition.fact_fields.all())
        are_fixed = self._are_divisions_fixed()
        for fact in self.questions:
            name, answer = PREFIX + fact.key, entry.facts.get(fact.key)
            # An entry may keep a choice that is no longer offered.
            if fact.choices and isinstance(answer, str) and answer not in fact.choices:
                fact.choices = [*fact.choices, answer]
            field = self.fields[name] = form_field(fact, required=by_team and fact.required and answer is not None)
            if fact.kind != FactKind.PDF:
                self.initial[name] = answer_text(answer)
            elif answer:
                self.initial[name] = StoredPdf(answer, pdf_url(entry.pk, fact.key))
            # A disabled field would drop a change that is sent all the same, without a word.
            if fact.has_divisions and are_fixed and name not in self.data:
                field.disabled, field.help_text = True, FIXED

    def clean(self) -> None:
        super().clean()
        check_keys(self)

    def commit(self, actor: User) -> None:
        """Raises NotAccepted or Outdated."""
        entry, before = self.entry, self.entry.facts
        answers, pdfs = split_answers(answers_in(self.cleaned_data))
        changed = [fact for fact in self.questions if fact.key in pdfs or answers.get(fact.key) != before.get(fact.key)]
        if not changed:
            return
        with refusing_when_full(), storing(list(pdfs.values())) as stored, lock_competition(entry.competition_id):
            if Submission.objects.get(pk=entry.pk).facts != before:
                raise Outdated
            if any(fact.has_divisions for fact in changed) and self._are_divisions_fixed():
                raise NotAccepted(FIXED, http_status=409)
            # Nothing would ever remove a PDF that came later.
            if pdfs and self.by_team and entry.status in UNCOUNTED and files_are_removed(entry):
                raise NotAccepted(REMOVED, http_status=409)
            delete_pdfs(entry.fact_files.filter(key__in=[fact.key for fact in changed]))
            attach_pdfs(entry, pdfs, stored)
            entry.facts = answers
            entry.save(update_fields=["facts"])
            lines = [f"{fact}: {_shown(before, fact.key)} → {_shown(answers, fact.key)}" for fact in changed]
            moved = any(fact.has_divisions for fact in changed)
            action = "Moved an entry to another division" if moved else "Corrected an entry's answers"
            audit(entry.competition_id, actor, action, "\n".join([str(entry), *lines]))

    def _are_divisions_fixed(self) -> bool:
        return self.by_team and Phase.objects.get(pk=self.entry.phase_id).has_closed_by(timezone.now())


def _shown(answers: Mapping[str, Any], key: str) -> str:
    return answer_text(answers.get(key)) or "none"
