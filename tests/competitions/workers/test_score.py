from competitions.jobs.models import Job
from competitions.submissions.evaluations import current_evaluation


def test_an_upload_is_scored_and_leaves_no_job(cast):
    submission = cast.submit("1245")
    metrics = current_evaluation(submission).metrics["public"]
    assert (submission.status, metrics["oov_ed"], metrics["iv_ed"]) == ("scored", 8, 5)
    assert not Job.objects.exists()
