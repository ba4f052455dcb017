"""Figures, banners and sponsors, and the site's events."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import format_html

from competitions.catalog.editor import MarkdownEditor
from competitions.catalog.figures import check_not_closed
from competitions.catalog.logos import MOST_MEGABYTES, check_picture
from competitions.catalog.markdown_pictures import figure_markdown
from competitions.catalog.models import Event, Figure, FigureRole
from competitions.catalog.storage import store
from competitions.merging import MergingForm
from competitions.organizing.admin.base import ScopedAdmin, SuperuserAdmin
from competitions.organizing.admin.forms import EditForm, file_in_words
from competitions.organizing.deleting import deleting_on_error
from competitions.submissions.methods import LinkField


class FigureForm(EditForm[Figure]):
    upload = forms.FileField(label="Picture", help_text=f"A PNG, JPEG, GIF or WebP of up to {MOST_MEGABYTES} MB.")
    field_order = ["upload"]

    class Meta:
        model = Figure
        fields = ["title", "slug", "role", "link", "position"]
        field_classes = {"link": LinkField}
        widgets = {"role": forms.RadioSelect}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["slug"].help_text = "A page shows it with ![Its title](figures/SHORT-NAME). Empty: from the title."
        if not self.is_new:
            self.fields["upload"].required = False
            self.fields["upload"].label = f"Picture to replace {self.instance.file}"
            self.replaces["upload"] = file_in_words(self.instance.file)

    def commit(self) -> None:
        if not (upload := self.cleaned_data["upload"]):
            return super().commit()
        check_picture(upload, "figure")
        self.instance.file = store(upload)
        with deleting_on_error([self.instance.file]):
            check_not_closed(self.instance.file, self.competition.pk)
            return super().commit()


@admin.register(Figure)
class FigureAdmin(ScopedAdmin[Figure]):
    edit_form = FigureForm
    empty_text = "Upload figures for your pages, a banner for the overview, and your sponsors' logos."
    list_display = ["title", "picture", "use"]
    list_select_related = ["competition"]

    def picture(self, figure: Figure) -> str:
        return format_html('<img class="thumbnail" src="{}" alt="" loading="lazy">', figure.get_absolute_url())

    def use(self, figure: Figure) -> str:
        if figure.role != FigureRole.PAGE:
            return figure.get_role_display()
        return format_html("<code>{}</code>", figure_markdown(figure.slug, figure.title))


class EventForm(MergingForm, forms.ModelForm[Event]):
    class Meta:
        model = Event
        fields = ["title", "slug", "description"]
        widgets = {"description": MarkdownEditor}

    def clean_title(self) -> str:
        named = Event.titled(self.cleaned_data["title"])
        if named.pk and named != self.instance:
            raise forms.ValidationError("Another event has this title.")
        return " ".join(self.cleaned_data["title"].split())


@admin.register(Event)
class EventAdmin(SuperuserAdmin[Event]):
    """An event spans the competitions of many organizers, so only superusers edit one."""

    form = EventForm
    list_display = ["title", "slug"]
    actions = None
    view_on_site = False
