from django.db import models

from competitions.accounts.models import User
from competitions.catalog.models.competitions import Competition


class Email(models.Model):
    """One mail to one person. The address is looked up on sending, so a deleted account gets nothing."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="emails")
    recipient = models.ForeignKey(User, models.CASCADE, related_name="+")
    subject = models.TextField()
    body = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True)
    fault = models.TextField(blank=True, help_text="Why it was not delivered. For organizers.")

    def __str__(self) -> str:
        return self.subject
