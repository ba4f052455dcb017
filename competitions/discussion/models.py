from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.formatting import render_markdown
from competitions.catalog.models import Competition, Email, new_secret
from competitions.participants.models import Team
from evaluation.formats.text import search_key

POSTS_A_PAGE = 50


class Thread(models.Model):
    """A question, which is its first post, and the replies."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="threads")
    title = models.CharField(max_length=150)
    asker = models.ForeignKey(User, models.PROTECT, related_name="+")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+", help_text="The asker's, at the time.")
    is_private = models.BooleanField(default=False)
    is_pinned = models.BooleanField(default=False)
    is_locked = models.BooleanField(default=False)
    is_hidden = models.BooleanField(default=False)
    active_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-is_pinned", "-active_at", "-pk"]

    def __str__(self) -> str:
        return f"Question {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("thread", args=[self.competition.slug, self.pk])


class Post(models.Model):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="posts")
    number = models.PositiveIntegerField(help_text="Its place in the thread, from 1.")
    author = models.ForeignKey(User, models.PROTECT, related_name="posts")
    author_number = models.PositiveIntegerField(help_text="Tells one thread's participants apart, with no names.")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+", help_text="The author's, at the time.")
    shows_team = models.BooleanField(default=False)
    by_organizer = models.BooleanField(default=False)
    body = models.TextField(help_text="Markdown. Empty once its author has deleted it.")
    search_text = models.TextField(editable=False)
    html = models.TextField(default="", editable=False, help_text="Sanitized. Kept, since formulas are slow to draw.")
    is_answer = models.BooleanField(default=False)
    is_hidden = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["thread", "number"], name="one_post_per_number")]

    def __str__(self) -> str:
        return f"{self.thread}, post {self.number}"

    def save(self, **options: Any) -> None:
        self.search_text = search_key(f"{self.thread.title}\n{self.body}" if self.is_question else self.body)
        self.html = render_markdown(self.body)
        super().save(**options)

    def get_absolute_url(self) -> str:
        page = (self.number - 1) // POSTS_A_PAGE + 1
        query = f"?page={page}" if page > 1 else ""
        return f"{self.thread.get_absolute_url()}{query}#post-{self.number}"

    @property
    def is_question(self) -> bool:
        return self.number == 1

    @property
    def byline(self) -> str:
        """Never the username: it may be an address, or the name of a team whose entries are anonymous."""
        if self.by_organizer:
            return "Organizer"
        return self.team.name if self.shows_team and self.team else f"Participant {self.author_number}"

    @property
    def account_name(self) -> str:
        """For organizers. An operator may have made an account whose username is a mail address."""
        return self.author.username.partition("@")[0]


class Subscription(models.Model):
    """It is kept when its user stops following, so that their next reply does not start the mail again."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="subscriptions")
    user = models.ForeignKey(User, models.CASCADE, related_name="subscriptions")
    is_active = models.BooleanField(default=True)
    code = models.CharField(max_length=40, default=new_secret, unique=True, help_text="In the link that stops mail.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread", "user"], name="one_subscription_per_thread")]

    def __str__(self) -> str:
        return f"{self.user} follows {self.thread}"


class Notification(models.Model):
    """Marks an email as being about a post. Its text is written on sending, and never stored."""

    email = models.OneToOneField(Email, models.CASCADE, primary_key=True, related_name="+")
    post = models.ForeignKey(Post, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Email {self.pk}"
