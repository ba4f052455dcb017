"""A closed CVSI task of four images. Each image is the answer that `CLASSIFY` gives for it, and the last is wrong."""

from django.core.files.base import ContentFile

from competitions.catalog.models import ImageSet, Task
from competitions.catalog.storage import store
from competitions.jobs.models import Queue
from tests.competitions.cast import api_of, drain, make_phase
from tests.evaluation.programs.building import zipped

IMAGES = {"Eng/1.jpg": "Eng", "Hin/1.jpg": "Hin", "Ben/1.jpg": "Ben", "Ori/1.jpg": "Eng"}
TRUTH = "".join(f"{name} | {name[:3]}\n" for name in IMAGES)
TRIAL_IMAGES = {"a.jpg": "Tam", "b.jpg": "Tel"}
TRIAL_TRUTH = "a.jpg | Tam\nb.jpg | Kan\n"
CLASSIFY = 'while read -r image; do echo "$image | $(cat $image)"; done < "$1" > "$2"\n'
QUOTA = 50
TASK = "/competitions/signs/tasks/closed"


def text_file(text, name="truth.txt"):
    return ContentFile(text.encode(), name=name)


def image_set(competition, images):
    archive = store(ContentFile(zipped(images), name="images.zip"))
    return ImageSet.objects.create(competition=competition, title="Images", archive=archive)


def add_closed_task(competition, **fields):
    """With the phases `test` and `trial`."""
    fields = {"title": "Closed", "slug": "closed", "protocol": "cvsi", "accepts": "programs"} | fields
    task = Task.objects.create(competition=competition, **fields)
    test = {"images": image_set(competition, IMAGES), "daily_quota": None, "total_quota": QUOTA, "details": "everyone"}
    make_phase(task, truth=[text_file(TRUTH)], **test)
    trial = {"images": image_set(competition, TRIAL_IMAGES), "is_trial": True, "position": 1}
    make_phase(task, "trial", truth=[text_file(TRIAL_TRUTH)], **trial)
    return task


def send(user, script=CLASSIFY, **fields):
    fields = {"method": "Classifier", "files": text_file(script, "entry.sh")} | fields
    return api_of(user).post(f"/api/v1{TASK}/submissions", fields)


def work():
    drain(Queue.PROGRAMS)
    drain()


def read(user, submission):
    return api_of(user).get(f"/api/v1/submissions/{submission}").json()


def run(user, script=CLASSIFY, **fields):
    """What the API tells the sender, once the workers are done."""
    submission = send(user, script, **fields).json()["id"]
    work()
    return read(user, submission)


def spent(user):
    return QUOTA - api_of(user).get(f"/api/v1{TASK}/quota").json()[0]["left_in_all"]
