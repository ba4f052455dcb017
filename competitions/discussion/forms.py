"""What people type in a thread."""

from collections.abc import Mapping
from typing import Any

from django import forms

from competitions.catalog.editor import MarkdownEditor
from competitions.discussion.access import may_post_publicly
from competitions.discussion.models import Post
from competitions.merging import MergingForm
from competitions.participants.access import Viewer
from competitions.participants.forms import MultilineField, OneLineField

MOST_CHARACTERS = 10_000


class BodyField(MultilineField):
    def to_python(self, value: Any) -> str:
        """A first line's indent makes it code, so it is kept."""
        return super().to_python(value).rstrip().lstrip("\n")


class PostForm(forms.Form):
    body = BodyField(
        label="Text",
        strip=False,
        max_length=MOST_CHARACTERS,
        widget=MarkdownEditor({"rows": 7}),
        help_text="Markdown, with $mathematics$. Pictures are shown as links.",
    )
    shows_team = forms.BooleanField(
        required=False,
        help_text="Otherwise you are “Participant” with a number, and only the organizers know who wrote. "
        "Leave it off if you write about an anonymous entry.",
    )

    def __init__(self, data: Mapping[str, Any] | None, *, viewer: Viewer, **options: Any) -> None:
        super().__init__(data, **options)
        # Left to the browser, the limit would silently cut off a pasted log.
        self.fields["body"].widget.attrs.pop("maxlength")
        if viewer.is_registered and not viewer.is_organizer:
            self.fields["shows_team"].label = f"Sign as “{viewer.team}”"
        else:
            del self.fields["shows_team"]


class QuestionForm(PostForm):
    title = OneLineField(max_length=150)
    is_private = forms.BooleanField(
        label="Private", required=False, help_text="Only your team and the organizers see it, and it stays so."
    )
    field_order = ["title", "body", "is_private"]

    def __init__(self, data: Mapping[str, Any] | None, *, viewer: Viewer) -> None:
        super().__init__(data, viewer=viewer)
        if not may_post_publicly(viewer):
            private = self.fields["is_private"]
            private.initial = private.disabled = True
            private.help_text = "Only registered teams ask in public. The organizers see this, and your team if any."


class ReplyForm(PostForm):
    is_answer = forms.BooleanField(label="Mark as the answer", required=False)

    def __init__(self, data: Mapping[str, Any] | None, *, viewer: Viewer, **options: Any) -> None:
        super().__init__(data, viewer=viewer, **options)
        self.fields["body"].label = "Your reply"
        if not viewer.is_organizer:
            del self.fields["is_answer"]


class PostChangeForm(MergingForm, PostForm):
    title = OneLineField(max_length=150)
    field_order = ["title"]

    def __init__(self, data: Mapping[str, Any] | None, *, viewer: Viewer, post: Post) -> None:
        initial = {"title": post.thread.title, "body": post.body}
        super().__init__(data, viewer=viewer, initial=initial)
        if not post.is_question:
            del self.fields["title"]
        # Signing a post later would name the number that its author has in the thread.
        self.fields.pop("shows_team", None)
