"""How long the files of rejected and cancelled uploads are kept."""

from django.db.models import Exists, OuterRef

from competitions.submissions.models import Submission

FILES_REMOVED = Exists(Submission.files.through.objects.filter(submission=OuterRef("pk"), storedfile__location=""))
