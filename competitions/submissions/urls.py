from django.urls import path

from competitions.submissions import downloads, tus
from competitions.submissions.views import answers, entries, tasks, uploads

TASK = "c/<slug:competition>/<slug:task>/"
SUBMISSION = "submissions/<int:submission>/"

urlpatterns = [
    path("c/<slug:competition>/methods/<int:method>/", entries.edit_method, name="method"),
    path(TASK, tasks.task_page, name="task"),
    path(f"{TASK}sample/", tasks.sample, name="sample"),
    path(f"{TASK}submit/", uploads.submit_page, name="submit"),
    path(f"{TASK}check/", uploads.check_page, name="check"),
    path(f"{TASK}uploads/", uploads.start_upload, name="start_upload"),
    path("uploads/", tus.start_for_admin, name="start_admin_upload"),
    path("uploads/<slug:upload>", tus.transfer_page, name="upload"),
    path(SUBMISSION, entries.submission_page, name="submission"),
    path(f"{SUBMISSION}progress/", entries.progress, name="submission_progress"),
    path(f"{SUBMISSION}cancel/", entries.cancel, name="submission_cancel"),
    path(f"{SUBMISSION}stop/", entries.stop, name="submission_stop"),
    path(f"{SUBMISSION}again/", uploads.send_again, name="submission_again"),
    path(f"{SUBMISSION}final/", entries.set_final, name="submission_final"),
    path(f"{SUBMISSION}facts/", answers.edit, name="submission_answers"),
    path(f"{SUBMISSION}facts/<slug:key>.pdf", answers.pdf, name="submission_pdf"),
    path(f"{SUBMISSION}receipt/", downloads.receipt, name="submission_receipt"),
    path(f"{SUBMISSION}files/", downloads.files, name="submission_files"),
    path(f"{SUBMISSION}log/", downloads.log, name="submission_log"),
    path(f"{SUBMISSION}output/", downloads.output, name="submission_output"),
]
