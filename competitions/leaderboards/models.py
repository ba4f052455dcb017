from django.db import models

from competitions.catalog.models import ScoringSetup, Subset
from competitions.submissions.models import Evaluation, Submission


class Score(models.Model):
    """An entry's place-holder in one ranked table. Ranks are numbered when read, so a new leader rewrites no row."""

    evaluation = models.ForeignKey(Evaluation, models.PROTECT, related_name="scores")
    setup = models.ForeignKey(ScoringSetup, models.PROTECT, related_name="+", db_index=False)
    submission = models.ForeignKey(Submission, models.PROTECT, related_name="scores")
    subset = models.CharField(max_length=10, choices=Subset)
    ranking = models.CharField(max_length=100)
    # At display precision, or ranks would give away the hidden digits. Negated where higher is better.
    sort_key = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluation", "subset", "ranking"], name="one_score_per_table"),
        ]
        indexes = [models.Index(fields=["setup", "subset", "ranking", "sort_key", "submission"], name="ranked_table")]

    def __str__(self) -> str:
        return f"{self.ranking} of submission {self.submission_id}"
