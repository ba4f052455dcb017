from django.conf import settings
from django.db import models


class Upload(models.Model):
    """A file that arrives block by block, straight into its place in storage.

    It lasts as long as its location is a PendingFile: until a form stores it, or it is given up.
    """

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    key = models.CharField(max_length=32, unique=True)
    location = models.CharField(max_length=100)
    purpose = models.CharField(max_length=100, help_text="What it was admitted for. Nothing else takes it.")
    name = models.TextField()
    size = models.BigIntegerField()
    offset = models.BigIntegerField(default=0, help_text="How many of its bytes are safely stored.")
    stated_checksum = models.CharField(max_length=64, blank=True, help_text="Of the whole file, given at the start.")
    checksum = models.CharField(max_length=64, blank=True, help_text="Of the blocks so far.")
    multipart_id = models.TextField(blank=True, help_text="A bucket's name for the unfinished file.")
    part_tags = models.JSONField(default=list, help_text="A bucket's receipt for each block.")
    started_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
