"""Saving a form that was opened before someone else's change, by a three-way merge of its fields."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils.datastructures import MultiValueDict
from django.utils.safestring import SafeString

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")
ATTEMPTS = 5
CONFLICT = "This was changed after you opened the page. It is now: {}. Send the form again to replace that."


class Outdated(Exception):
    """What the request had read was changed before it got the lock. Nothing was saved."""


def retrying(view: Callable[Arguments, Reply]) -> Callable[Arguments, Reply]:
    """Run the view again when it raises Outdated, so that it merges what was sent with the newer values."""

    @wraps(view)
    def retried(*args: Arguments.args, **options: Arguments.kwargs) -> Reply:
        for _ in range(ATTEMPTS - 1):
            with suppress(Outdated):
                return view(*args, **options)
        return view(*args, **options)

    return retried


class Version(NamedTuple):
    """Digests of what was stored when a field was shown. The page sends them back in a hidden input."""

    value: str
    replaced_by_field: str
    replaced_by_form: str


class VersionedField(forms.BoundField):
    """Unlike `show_hidden_initial`, this covers files and empty lists, and moves on once a conflict was shown."""

    form: "MergingForm"

    def __str__(self) -> SafeString:
        widget = self.as_widget()
        if self.field.disabled or not self.form.is_merging:
            return widget
        return widget + forms.HiddenInput().render(self.html_initial_name, ".".join(self.version))

    __html__ = __str__

    @property
    def stored(self) -> list[str]:
        """What a browser would send for the initial value."""
        initial = self.field.prepare_value(self.form.get_initial_for_field(self.field, self.name))
        if self.widget_type == "checkbox":
            return ["on"] if initial else []
        shown: Any = self.field.widget.format_value(initial)
        return [text for text in (shown if isinstance(shown, list) else [shown]) if text]

    @property
    def version(self) -> Version:
        replaced = (self.form.replaces.get(name, "") for name in (self.name, NON_FIELD_ERRORS))
        return Version(_digest(self.stored), *(_digest([text]) for text in replaced))

    @property
    def stored_in_words(self) -> str:
        if self.widget_type == "checkbox":
            return "on" if self.stored else "off"
        labels = {str(key): str(label) for key, label in getattr(self.field, "choices", [])}
        return ", ".join(f"“{labels.get(text, text)}”" for text in self.stored) or "empty"


class MergingForm(forms.BaseForm):
    """The base of every form that edits something stored, which its initial values show.

    A field that was not touched takes the stored value. One that was touched, and has been changed in storage too, gets
    an error that shows the stored value. A request with no page behind it, as from the API, touches what it holds.

    Read the initial values under the lock, or else compare `versions` there and raise Outdated. Serve the page with
    `never_cache`: on one that the Back button brings from a cache, undoing the last save would look like no change.
    """

    bound_field_class = VersionedField
    is_merging = True

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # What using a field overwrites without showing it, in words: the stored file, for an upload.
        # Under NON_FIELD_ERRORS, what saving overwrites whichever fields were touched.
        self.replaces: dict[str, str] = {}

    def versions(self) -> dict[str, tuple[Version, bool]]:
        return {field.name: (field.version, field.field.disabled) for field in self._versioned_fields()}

    def full_clean(self) -> None:
        conflicts = self._merge() if self.is_bound and self.is_merging else {}
        super().full_clean()
        for name, message in conflicts.items():
            self.add_error(name, message)

    def _versioned_fields(self) -> list[VersionedField]:
        return [field for field in self if isinstance(field, VersionedField)]

    def _merge(self) -> dict[str, str]:
        """Put the stored values of untouched fields into `data`. Returns the conflicts' messages by field."""
        sent, files = _as_lists(self.data), _as_lists(self.files)
        opened = self._opened_versions(sent)
        typed = {name: _digest([*sent.getlist(name), *files.getlist(name)]) for name in opened}
        touched = {name for name, version in opened.items() if typed[name] != version.value}
        conflicts = {}
        for field in self._versioned_fields():
            name, now = field.html_name, field.version
            # An unticked box is not sent either, so only the page's other versions can tell that it was not there.
            is_left_out = name not in sent if opened else field.field.widget.value_omitted_from_data(sent, files, name)
            if name in touched:
                if message := self._conflict(field, opened[name], typed[name]):
                    conflicts[field.name] = message
            elif name in opened or is_left_out:
                sent.setlist(name, field.stored)
            whole = self.replaces.get(NON_FIELD_ERRORS)
            if whole and name in opened and opened[name].replaced_by_form != now.replaced_by_form:
                conflicts[NON_FIELD_ERRORS] = CONFLICT.format(whole)
        if touched - {field.html_name for field in self}:
            gone = "A setting that you changed has been removed since you opened the page. Check the others."
            conflicts.setdefault(NON_FIELD_ERRORS, gone)
        self.data = sent
        return conflicts

    def _opened_versions(self, sent: MultiValueDict[str, Any]) -> dict[str, Version]:
        prefix = self.add_initial_prefix("")
        parts = {name.removeprefix(prefix): sent.get(name, "").split(".") for name in sent if name.startswith(prefix)}
        return {name: Version(*found) for name, found in parts.items() if len(found) == len(Version._fields)}

    def _conflict(self, field: VersionedField, opened: Version, typed: str) -> str:
        """For a field that was touched. Empty if there is none."""
        now = field.version
        if typed == now.value:
            return ""
        if field.field.disabled:
            return "This can no longer be changed."
        if opened.replaced_by_field != now.replaced_by_field:
            hint = " Check that your file is still chosen." if isinstance(field.field, forms.FileField) else ""
            return CONFLICT.format(self.replaces.get(field.name) or "empty") + hint
        return CONFLICT.format(field.stored_in_words) if opened.value != now.value else ""


def _as_lists(data: Any) -> MultiValueDict[str, Any]:
    """A copy that can be changed."""
    if isinstance(data, MultiValueDict):
        return MultiValueDict({name: list(values) for name, values in data.lists()})
    return MultiValueDict({name: [value] for name, value in data.items()})


def _digest(values: list[Any]) -> str:
    # A browser changes line endings, even in a field that was not touched.
    lines = sorted(str(value).splitlines() for value in values if value)
    return hashlib.sha256(ascii(lines).encode()).hexdigest()[:16]
