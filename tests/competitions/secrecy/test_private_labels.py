"""Private labels are corrected under entries that stay the same, and no one but an organizer can tell."""

import re
from contextlib import suppress
from random import Random

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Task
from competitions.catalog.setups import Split, create_setup
from competitions.catalog.storage import store
from competitions.organizing import rescoring
from evaluation.findings import Refusal
from evaluation.protocol import Protocol
from evaluation.registry import protocol_class
from tests.competitions.cast import api_of, browser_of, drain, make_phase
from tests.competitions.secrecy.calling import everything_in
from tests.competitions.secrecy.labelled_files import CASES
from tests.evaluation.running import evaluate

NAMES = [f"img_{number}" for number in range(10, 46)]
PRIVATE = NAMES[::3]
PUBLIC = [name for name in NAMES if name not in PRIVATE]
API = "/api/v1/competitions/signs/tasks/labelled"
PAGES = "/c/signs/labelled"
# The token is new in each reply, and an image's address names the evaluation, which is new after any rescoring.
ALWAYS_NEW = re.compile(r'name="csrfmiddlewaretoken" value="\w+"|(?<=;version=)\d+-\d*')


def labels(*, only_private):
    """Public samples have the labels 0 to 3. Each private one has another label for each `only_private`, 4 or 5."""
    public = {name: number % 4 for number, name in enumerate(PUBLIC)}
    private = {name: number * only_private % 4 if number % 2 else only_private for number, name in enumerate(PRIVATE)}
    return dict(sorted((public | private).items()))


def guesses(*, wrong, left_out=()):
    random = Random(wrong)
    guessed = labels(only_private=4) | {name: number % 6 for number, name in enumerate(random.sample(NAMES, wrong))}
    return {name: label for name, label in guessed.items() if name not in left_out}


def incomplete(case, whole):
    """The entry without two samples, to be warned of. A file that must be whole, such as a matrix, stays so."""
    cut = case.answers(guesses(wrong=10, left_out=NAMES[:2]))
    for files in (cut, *(whole | {name: content} for name, content in cut.items())):
        with suppress(Refusal):
            evaluate(case.protocol, case.truth(labels(only_private=4)), files, **case.options)
            return files
    return whole


def uploads(files):
    return [ContentFile(body, name=name) for name, body in files.items()]


def public_addresses(phase, own, rivals):
    addresses = [f"{API}/sample", f"{API}/submissions", f"{PAGES}/", f"{PAGES}/submit/"]
    for ranking in phase.setup.rankings:
        views = ["", "export.csv", "export.json", "export.tex", "plots/intervals.svg", "plots/history.svg"]
        boards = [f"{API}/leaderboard", *(f"{PAGES}/leaderboard/{view}" for view in views)]
        addresses += [f"{board}?ranking={ranking.metric}" for board in boards]
    entry, pair = f"/submissions/{own.pk}", f"/submissions/{own.pk}/versus/{rivals.pk}"
    addresses += [f"{entry}/", f"/api/v1{entry}", f"{pair}/", f"/api/v1{pair}"]
    for result in (f"{entry}/result/", f"{entry}/result/versus/{rivals.pk}/"):
        addresses += [result, f"{result}samples/", *(f"{result}samples/{number}/" for number in (0, 9, 23))]
    return addresses


def seen_by(user, addresses, checked):
    api, browser = api_of(user), browser_of(user)
    replies = {address: (api if address.startswith("/api") else browser).get(address) for address in addresses}
    replies["check"] = api.post(f"{API}/checks", {"files": uploads(checked)})
    assert {address: reply.status_code for address, reply in replies.items()} == dict.fromkeys(replies, 200)
    return {address: ALWAYS_NEW.sub("", everything_in(reply)) for address, reply in replies.items()}


def private_scores(cast):
    return api_of(cast.organizer).get(f"{API}/leaderboard", {"subset": "private"}).json()["items"]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_changing_private_labels_changes_nothing_that_a_participant_sees(cast, case):
    task = Task.objects.create(
        competition=cast.competition, title="Labelled", slug="labelled", protocol=case.protocol, options=case.options
    )
    split = Split(private_list=store(ContentFile("\n".join(PRIVATE).encode(), name="private.txt")))
    phase = make_phase(task, truth=uploads(case.truth(labels(only_private=4))), split=split, details="everyone")
    whole = case.answers(guesses(wrong=10))
    flawed = incomplete(case, whole)
    own = cast.submit(phase=phase, files=uploads(flawed))
    rivals = cast.submit(phase=phase, files=uploads(case.answers(guesses(wrong=26))), by=cast.rival, method="Weak")
    addresses = public_addresses(phase, own, rivals)
    if protocol_class(case.protocol).report_files is not Protocol.report_files:
        addresses.append(f"/submissions/{own.pk}/result/reports.zip")
    before, private_before = seen_by(cast.participant, addresses, flawed), private_scores(cast)
    [leader, _] = api_of(None).get(f"{API}/leaderboard").json()["items"]
    assert leader["interval"] and leader["rank_range"]
    # COCO's results cannot tell an image that is left out from one with no detections.
    assert own.evaluations.get().warnings or flawed is whole or case.protocol == "object-detection"

    rescoring.adopt(phase, create_setup(phase, truth_files=uploads(case.truth(labels(only_private=5)))))
    drain()
    rescoring.switch(phase)

    assert private_scores(cast) != private_before
    after = seen_by(cast.participant, addresses, flawed)
    for address in before:
        assert after[address].splitlines() == before[address].splitlines(), address
