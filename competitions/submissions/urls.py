from django.urls import path

from competitions.submissions import downloads
from competitions.submissions.views import entries, tasks, uploading

TASK = "c/<slug:competition>/<slug:task>/"
SUBMISSION = "submissions/<int:submission>/"

urlpatterns = [
    path("c/<slug:competition>/methods/<int:method>/", entries.edit_method, name="method"),
    path(TASK, tasks.task_page, name="task"),
    path(f"{TASK}sample/", tasks.sample, name="sample"),
    path(f"{TASK}submit/", uploading.submit_page, name="submit"),
    path(f"{TASK}check/", uploading.check_page, name="check"),
    path(SUBMISSION, entries.submission_page, name="submission"),
    path(f"{SUBMISSION}progress/", entries.progress, name="submission_progress"),
    path(f"{SUBMISSION}cancel/", entries.cancel, name="submission_cancel"),
    path(f"{SUBMISSION}again/", uploading.send_again, name="submission_again"),
    path(f"{SUBMISSION}final/", entries.set_final, name="submission_final"),
    path(f"{SUBMISSION}receipt/", downloads.receipt, name="submission_receipt"),
    path(f"{SUBMISSION}files/", downloads.files, name="submission_files"),
    path(f"{SUBMISSION}log/", downloads.log, name="submission_log"),
    path(f"{SUBMISSION}output/", downloads.output, name="submission_output"),
]
