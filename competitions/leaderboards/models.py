from django.db import models
from django.urls import reverse

from competitions.catalog.models import ScoringSetup, Subset, new_secret
from competitions.submissions.models import Evaluation, Submission


class Score(models.Model):
    """An entry's score under one ranking. Ranks are numbered when read, so a new leader rewrites no row."""

    evaluation = models.ForeignKey(Evaluation, models.PROTECT, related_name="scores", db_index=False)
    setup = models.ForeignKey(ScoringSetup, models.PROTECT, related_name="+", db_index=False)
    submission = models.ForeignKey(Submission, models.PROTECT, related_name="scores")
    subset = models.CharField(max_length=10, choices=Subset)
    ranking = models.CharField(max_length=100)
    # At display precision, or ranks would give away the hidden digits. Negated where higher is better.
    sort_key = models.FloatField()
    # The exact 95% interval, once it is known.
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluation", "subset", "ranking"], name="one_score_per_table"),
        ]
        indexes = [
            models.Index(fields=["setup", "subset", "ranking", "sort_key", "submission"], name="ranked_table"),
            # A whole table is read from this index alone, in the order in which the joined entries are stored.
            models.Index(fields=["setup", "subset", "ranking", "submission", "sort_key", "id"], name="table_by_entry"),
        ]

    def __str__(self) -> str:
        return f"{self.ranking} of submission {self.submission_id}"


class Replicates(models.Model):
    """A score on every bootstrap resample. It has a table of its own, so that ranking reads narrow rows."""

    score = models.OneToOneField(Score, models.CASCADE, primary_key=True, related_name="replicates")
    values = models.BinaryField(help_text="Little-endian doubles. Empty where the score has no interval.")

    class Meta:
        verbose_name_plural = "replicates"

    def __str__(self) -> str:
        return f"Replicates of score {self.score_id}"


class Certificate(models.Model):
    """It holds no name and no score. Its page reads them from the leaderboard, for as long as the place stands."""

    code = models.CharField(max_length=40, default=new_secret, unique=True, editable=False)
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="certificates", db_index=False)
    board = models.TextField(help_text="Identifies a leaderboard or an overall ranking. See `Award.board`.")
    rank = models.PositiveSmallIntegerField()
    issued_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "board", "rank"], name="one_certificate_per_place")
        ]

    def __str__(self) -> str:
        return f"Certificate for submission {self.submission_id}"

    def get_absolute_url(self) -> str:
        return reverse("certificate", args=[self.code])
