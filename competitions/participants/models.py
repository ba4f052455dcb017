from django.db import models
from django.urls import reverse

from competitions.accounts.models import User
from competitions.catalog.models import Competition, ShownOnBoards, new_secret
from competitions.names import NameKeyField


class TeamStatus(models.TextChoices):
    PENDING = "pending", "Waiting for approval"
    APPROVED = "approved", "Registered"
    DECLINED = "declined", "Declined"


class Team(ShownOnBoards):
    competition = models.ForeignKey(Competition, models.PROTECT, related_name="teams")
    name = models.CharField(max_length=100)
    name_key = NameKeyField(editable=False)
    affiliation = models.CharField(max_length=200, blank=True)
    status = models.CharField(max_length=20, choices=TeamStatus, default=TeamStatus.PENDING)
    invitation_code = models.CharField(max_length=40, default=new_secret, unique=True, editable=False)
    is_baseline = models.BooleanField(default=False, editable=False, help_text="Holds the organizers' own entries.")
    is_imported = models.BooleanField(
        default=False, editable=False, help_text="A name on imported entries. Nobody can join it, or is kept from it."
    )
    has_organizer = models.BooleanField(
        default=False, editable=False, help_text="It takes part like any other, but is left off leaderboards."
    )
    disqualification = models.CharField("reason for disqualification", max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["competition", "name_key", "is_imported"], name="one_team_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_registered(self) -> bool:
        return self.status == TeamStatus.APPROVED and not self.disqualification

    @property
    def is_barred(self) -> bool:
        return self.status == TeamStatus.DECLINED or bool(self.disqualification)

    @property
    def members(self) -> models.QuerySet["Membership"]:
        return self.memberships.filter(left_at=None).select_related("user").order_by("pk")

    @property
    def invitation_path(self) -> str:
        return reverse("team_invitation", args=[self.competition.slug, self.invitation_code])


class Membership(models.Model):
    """Kept after its user leaves, so that leaving cannot reset a quota."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    competition = models.ForeignKey(Competition, models.PROTECT, related_name="+", editable=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    joined_at = models.DateTimeField(auto_now_add=True, help_text="Also when the terms were accepted.")
    left_at = models.DateTimeField(null=True, blank=True)
    is_cleared = models.BooleanField(
        default=False, editable=False, help_text="An organizer lets them be ranked, whatever access they had."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["competition", "user"], condition=models.Q(left_at=None), name="one_team_per_person"
            )
        ]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


class FormerOrganizer(models.Model):
    """Someone who could once see the competition's truth, as its organizer or as a superuser."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="former_roles")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["competition", "user"], name="one_former_role")]

    def __str__(self) -> str:
        return f"{self.user}, formerly of {self.competition}"
