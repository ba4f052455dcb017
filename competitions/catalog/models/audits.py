from django.db import models

from competitions.catalog.models.phases import Phase
from competitions.catalog.models.setups import ScoringSetup


class TruthAudit(models.Model):
    """A phase's latest audit of its truth, and as secret as that. It is running until it has a result or a fault."""

    phase = models.OneToOneField(Phase, models.CASCADE, related_name="+")
    setup = models.ForeignKey(ScoringSetup, models.CASCADE, related_name="+")
    requested_at = models.DateTimeField()
    done = models.PositiveIntegerField(default=0, help_text="Entries that have been read.")
    total = models.PositiveIntegerField(default=0)
    # Text, since an answer may hold a NUL, which Postgres takes in no JSON column.
    result = models.TextField(blank=True, help_text="JSON.")
    fault = models.TextField(blank=True)
    decisions = models.JSONField(default=dict, help_text="By a suspect's key. They outlast the audit.")

    def __str__(self) -> str:
        return f"Audit of the truth of phase {self.phase_id}"
