import secrets
from typing import Any, ClassVar

from django.contrib.auth import models as auth_models
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.lookups import Exact

from competitions.names import NameKeyField, name_key


class UserManager(auth_models.UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        """`createsuperuser` asks here whether a username is taken."""
        return self.get(username__iexact=username)


class User(auth_models.AbstractUser):
    """Staff may enter the admin, where they manage the competitions that list them as organizers."""

    username_key = NameKeyField(editable=False, unique=True)
    # Set when the account is deleted, so that signing up again with its address brings no fresh quota.
    address_digest = models.CharField(max_length=64, blank=True, editable=False, db_index=True)

    objects: ClassVar[UserManager] = UserManager()

    def clean(self) -> None:
        super().clean()
        if User.objects.filter(username__iexact=self.username).exclude(pk=self.pk).exists():
            raise ValidationError({"username": "A user with that username already exists."})

    def set_unusable_password(self) -> None:
        """Revokes API tokens. RevokingValidator does that for other password changes, but is not called here."""
        super().set_unusable_password()
        if self.pk:
            self.tokens.all().delete()


class SameUsername(models.Lookup[Any]):
    """Django and django-allauth find a user by `username__iexact`. This makes that compare `username_key`."""

    lookup_name = "iexact"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        key = User._meta.get_field("username_key").get_col(self.lhs.alias)
        return compiler.compile(Exact(key, name_key(self.rhs)))


User._meta.get_field("username").register_lookup(SameUsername)

Visitor = User | auth_models.AnonymousUser


class AddressKey(models.Model):
    """The one key of all address digests. It is stored with them, so it outlasts a restore and a new secret key."""

    key = models.CharField(max_length=64, default=secrets.token_hex)

    def __str__(self) -> str:
        return "The key of address digests"


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=20, blank=True, editable=False, help_text="Its first few characters.")
    can_organize = models.BooleanField(default=False, help_text="Whether the organizer's routes take it.")
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, blank=True, editable=False)

    def __str__(self) -> str:
        return self.name
