"""Pages, announcements, downloads and the fact sheet."""

from typing import Any

from django import forms
from django.contrib import admin

from competitions.catalog.editor import MarkdownEditor
from competitions.catalog.models import Announcement, Download, FactField, Page
from competitions.catalog.site_limits import allowed_path
from competitions.catalog.storage import store
from competitions.organizing.admin.base import ScopedAdmin
from competitions.organizing.admin.forms import EditForm, LinesField, file_in_words
from competitions.organizing.deleting import deleting_on_error

RELEASE_FIELDS = ["audience", "release_at"]
RELEASE_WIDGETS = {"audience": forms.RadioSelect}


class PageForm(EditForm[Page]):
    class Meta:
        model = Page
        fields = ["title", "slug", "body", *RELEASE_FIELDS, "position"]
        widgets = {**RELEASE_WIDGETS, "body": MarkdownEditor({"rows": 18})}


class AnnouncementForm(EditForm[Announcement]):
    class Meta:
        model = Announcement
        fields = ["title", "body", *RELEASE_FIELDS]
        widgets = {**RELEASE_WIDGETS, "body": MarkdownEditor}


class DownloadForm(EditForm[Download]):
    upload = forms.FileField(label="File", required=False)
    field_order = ["title", "description", "upload"]

    class Meta:
        model = Download
        fields = ["title", "description", "path", *RELEASE_FIELDS, "position"]
        labels = {"path": "Or its path on the server"}
        widgets = RELEASE_WIDGETS

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.instance.file:
            self.fields["upload"].label = f"File to replace {self.instance.file}"
        source = file_in_words(self.instance.file) if self.instance.file else self.instance.path
        self.replaces |= {"upload": source, "path": source}

    def clean_path(self) -> str:
        path: str = self.cleaned_data["path"]
        if path and not allowed_path(path).is_file():
            raise forms.ValidationError("This is a folder. Give a file, such as a zip of the folder.")
        return path

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if cleaned.get("upload") and cleaned.get("path"):
            self.add_error("path", "Give a file or a path, and not both.")
        elif not (self.errors or cleaned["upload"] or cleaned["path"] or self.instance.file):
            self.add_error("upload", "Choose a file, or give its path on the server.")
        return cleaned

    def commit(self) -> None:
        stored = store(self.cleaned_data["upload"]) if self.cleaned_data["upload"] else None
        if stored or self.cleaned_data["path"]:
            self.instance.file = stored
        with deleting_on_error([stored] if stored else []):
            super().commit()


class FactFieldForm(EditForm[FactField]):
    choices = LinesField(required=False, help_text="One a line, for a field of several choices.")

    class Meta:
        model = FactField
        fields = [
            "label",
            "key",
            "kind",
            "choices",
            "help_text",
            "required",
            "on_leaderboard",
            "has_divisions",
            "organizers_only",
            "position",
        ]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, reason in self.instance.settled_fields().items():
            self.fields[name].disabled = True
            self.fields[name].help_text = reason

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"]
        if self.siblings().filter(key=key).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another field has this key.")
        return key

    def clean_choices(self) -> list[str]:
        return list(dict.fromkeys(self.cleaned_data["choices"]))


@admin.register(FactField)
class FactFieldAdmin(ScopedAdmin[FactField]):
    edit_form = FactFieldForm
    empty_text = "Ask each upload a question, such as whether it used extra data. Each answer can be a division."
    list_display = ["label", "key", "kind", "required", "on_leaderboard", "has_divisions", "organizers_only"]


@admin.register(Page)
class PageAdmin(ScopedAdmin[Page]):
    edit_form = PageForm
    empty_text = "A page holds rules, a description of the data, or the final report, in Markdown."
    list_display = ["title", *RELEASE_FIELDS, "position"]


@admin.register(Announcement)
class AnnouncementAdmin(ScopedAdmin[Announcement]):
    edit_form = AnnouncementForm
    empty_text = "Announcements stand on the competition's front page."
    list_display = ["title", *RELEASE_FIELDS]


@admin.register(Download)
class DownloadAdmin(ScopedAdmin[Download]):
    edit_form = DownloadForm
    empty_text = "Offer training data and test images here, to everyone or to registered teams, now or from a date."
    list_display = ["title", "source", *RELEASE_FIELDS]
    list_select_related = ["file"]

    @admin.display(description="file")
    def source(self, download: Download) -> str:
        return download.path or str(download.file)
