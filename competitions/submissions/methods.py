"""Editing a team's methods, and finding one by the name that a participant types."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.validators import URLValidator

from competitions.catalog.editor import MarkdownEditor
from competitions.catalog.models import Competition, lock_competition
from competitions.merging import MergingForm
from competitions.participants.forms import MultilineField, OneLineField
from competitions.participants.models import Team
from competitions.submissions.finals import forfeit_finals, why_not_anonymous, why_not_private
from competitions.submissions.models import Method, Visibility
from competitions.submissions.refusals import NotAccepted

DETAILS = ["description", "authors", "paper_url", "code_url", "visibility"]


class LinkField(forms.URLField):
    default_validators = [URLValidator(schemes=["http", "https"])]
    default_error_messages = {"invalid": "Enter a web address that starts with https:// or http://."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "assume_scheme": "https"})


class MethodForm(MergingForm, forms.ModelForm[Method]):
    """Edits a method that exists."""

    class Meta:
        model = Method
        fields = ["name", *DETAILS]
        field_classes = {
            "name": OneLineField,
            "description": MultilineField,
            "paper_url": LinkField,
            "code_url": LinkField,
        }
        widgets = {"description": MarkdownEditor({"rows": 4})}
        help_texts = {"description": "Markdown."}

    def __init__(self, data: Mapping[str, Any] | None, *, instance: Method) -> None:
        super().__init__(data, instance=instance)
        choices = visibility_choices(instance.team.competition, keeping=instance.visibility)
        self.fields["visibility"] = forms.ChoiceField(choices=choices, widget=forms.RadioSelect)

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if method_named(self.instance.team, name) not in (None, self.instance):
            raise forms.ValidationError("Your team has a method of this name already.")
        return name

    def clean_visibility(self) -> str:
        if self._becomes(Visibility.PRIVATE) and (reason := why_not_private(self.instance)):
            raise forms.ValidationError(reason)
        if self._becomes(Visibility.ANONYMOUS) and (reason := why_not_anonymous(self.instance)):
            raise forms.ValidationError(reason)
        return str(self.cleaned_data["visibility"])

    def save_if_valid(self) -> bool:
        """Under the lock, so that the name is still free, and a teammate's change to another field is kept."""
        with lock_competition(self.instance.competition_id):
            self.instance.refresh_from_db()
            self.initial = forms.model_to_dict(self.instance)
            if self.is_valid():
                self.instance.save(update_fields=self.changed_data)
                if self._becomes(Visibility.PRIVATE):
                    forfeit_finals(self.instance)
        return self.is_valid()

    def _becomes(self, visibility: Visibility) -> bool:
        return "visibility" in self.changed_data and self.cleaned_data["visibility"] == visibility


def visibility_choices(competition: Competition, *, keeping: str = "") -> list[tuple[str, str]]:
    """A method may keep a visibility that the organizer has since withdrawn."""
    allowed = {
        Visibility.PUBLIC: True,
        Visibility.ANONYMOUS: competition.allow_anonymous_methods,
        Visibility.PRIVATE: competition.allow_private_methods,
    }
    return [(choice.value, choice.label) for choice in Visibility if allowed[choice] or choice == keeping]


def method_named(team: Team, name: str) -> Method | None:
    """Case is ignored, so that a slip of the shift key cannot publish a private method's next entry."""
    matches = [pk for pk, known in team.methods.values_list("pk", "name") if known.casefold() == name.casefold()]
    return team.methods.get(pk=matches[0]) if matches else None


def save_method(team: Team, name: str, details: Mapping[str, str]) -> Method:
    """The team's method of this name, new if need be. A detail that is left blank stays. Raises NotAccepted."""
    method = method_named(team, name) or Method(team=team, name=name)
    given = {field: value for field, value in details.items() if value}
    if method.pk and given.get("visibility", method.visibility) != method.visibility:
        # It would show or hide all the earlier entries, in every task, even if this upload is then rejected.
        reason = (
            f'The method "{method.name}" is {method.visibility}, and an upload does not change that. Use a new name '
            f"for an entry that is {given['visibility']}, or edit the method, which affects all of its entries."
        )
        raise NotAccepted(reason, http_status=409)
    for field, value in given.items():
        setattr(method, field, value)
    if given or not method.pk:
        method.save()
    return method
