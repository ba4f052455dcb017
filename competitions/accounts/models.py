from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.db import models


class User(AbstractUser):
    """Staff may enter the admin, where they manage the competitions that list them as organizers."""

    # Set when the account is deleted, so that signing up again with its address brings no fresh quota.
    address_digest = models.CharField(max_length=64, blank=True, editable=False, db_index=True)


Visitor = User | AnonymousUser


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
