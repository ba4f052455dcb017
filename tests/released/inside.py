"""What the tests do inside a site that a released version made."""

import hashlib

from django.core.files.base import ContentFile

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase
from competitions.organizing.rescoring import switch
from competitions.organizing.truth import change_truth
from competitions.submissions.models import Submission
from competitions.submissions.submitting import Entrant, submit
from competitions.workers.upgrading import upgrade_protocols
from tests.competitions.cast import api_of, browser_of, drain, make_team, make_user


def organizer():
    return User.objects.get(username="organizer")


def statuses():
    return {str(key): status for key, status in Submission.objects.values_list("pk", "status")}


def finish_upgrade():
    for _ in range(2):
        upgrade_protocols()
        drain()


def broken_pages():
    """The addresses of entries and their result pages that do not open."""
    browser, scored = browser_of(organizer()), Submission.objects.filter(status="scored")
    pages = ["", "result/", "result/samples/", "result/samples/0/"]
    addresses = [f"/submissions/{entry.pk}/{page}" for entry in scored for page in pages]
    return [address for address in addresses if browser.get(address).status_code != 200]


def uploaded(entry):
    return b"".join(browser_of(organizer()).get(f"/submissions/{entry.pk}/files/").streaming_content)


def changed_uploads():
    single = [entry for entry in Submission.objects.all() if entry.files.count() == 1]
    return [entry.pk for entry in single if hashlib.sha256(uploaded(entry)).hexdigest() != entry.digest]


def rescore_everything():
    """From the stored files, under the truth and options in use."""
    phases = Phase.objects.exclude(setup=None).filter(next_setup=None)
    for phase in list(phases):
        change_truth(phase, actor=organizer())
        drain()
        switch(phase)
    drain()


def scores_in_copy(slug):
    """Send each entry again, to the same phase of an imported competition. Both sets of scores, by entry."""
    copy, sender, api = Competition.objects.get(slug=slug), make_user("sender"), api_of(organizer())
    team = make_team(copy, "Baselines", sender)
    team.is_baseline = True
    team.save()
    pairs = {}
    for entry in list(Submission.objects.filter(status="scored", is_program=False)):
        phase = Phase.objects.get(task__competition=copy, task__slug=entry.phase.task.slug, slug=entry.phase.slug)
        name = entry.files.get().name if entry.files.count() == 1 else "files.zip"
        files = [ContentFile(uploaded(entry), name=name)]
        again = submit(Entrant(sender, team, phase), method="Again", files=files, encoding="windows-1252")
        drain()
        replies = [api.get(f"/api/v1/submissions/{each.pk}").json() for each in (entry, again)]
        pairs[entry.pk] = [[reply["metrics"], reply["private_metrics"]] for reply in replies]
    return pairs
