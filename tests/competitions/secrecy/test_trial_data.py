"""What leaves the site for `rubric try`."""

import io
import json
import zipfile

import pytest

from competitions.catalog.models import Phase
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from tests.competitions.cast import api_of, drain, make_phase, make_user
from tests.competitions.submissions.programs.closed import (
    IMAGES,
    TASK,
    TRIAL_IMAGES,
    TRIAL_TRUTH,
    TRUTH,
    add_closed_task,
    image_set,
    text_file,
)

ROUTE = f"/api/v1{TASK}/trial"


@pytest.fixture
def trial(cast):
    return add_closed_task(cast.competition).phases.get(is_trial=True)


def fetch(user, query="", **headers):
    # The first request has the closed set indexed.
    api_of(user).get(ROUTE)
    drain()
    return api_of(user).get(ROUTE + query, headers=headers)


def contents(reply):
    with zipfile.ZipFile(io.BytesIO(reply.getvalue())) as packed:
        files = {name: packed.read(name) for name in packed.namelist() if name != "digests"}
    return json.loads(files.pop("trial.json")), sorted(content.decode() for content in files.values())


def change(phase, **fields):
    Phase.objects.filter(pk=phase.pk).update(**fields)


def test_truth_leaves_only_while_it_is_offered(cast, trial):
    kept = fetch(cast.participant)
    described, files = contents(kept)
    assert (described["scoring"], sorted(described["samples"]), files) == (None, ["a.jpg", "b.jpg"], ["Tam", "Tel"])
    assert fetch(cast.participant, If_None_Match=kept["ETag"]).status_code == 304
    change(trial, offers_truth=True)
    assert contents(fetch(cast.participant, If_None_Match=kept["ETag"]))[1] == ["Tam", "Tel", TRIAL_TRUTH]
    change(trial, offers_truth=False)
    assert contents(fetch(cast.participant))[1] == ["Tam", "Tel"]


def test_folders_that_are_labels_stay_on_the_site_with_the_truth(cast, trial):
    images = image_set(cast.competition, {"Tam/x.jpg": "one", "Kan/x.jpg": "two"})
    truth = [text_file("Tam/x.jpg | Tam\nKan/x.jpg | Kan\n")]
    make_phase(trial.task, "sorted", truth=truth, images=images, is_trial=True)
    described, files = contents(fetch(cast.participant, "?phase=sorted"))
    assert (files, "Tam" in str(described), "Kan" in str(described)) == (["one", "two"], False, False)


def test_a_set_that_also_holds_the_closed_samples_gives_only_the_trials(cast, trial):
    Phase.objects.update(images=image_set(cast.competition, IMAGES | TRIAL_IMAGES))
    assert contents(fetch(cast.participant))[1] == ["Tam", "Tel"]


def test_a_closed_phase_is_no_trial_whatever_it_offers(cast, trial):
    Phase.objects.update(offers_truth=True)
    assert [fetch(user, "?phase=test").status_code for user in (cast.participant, cast.organizer)] == [404, 404]


def test_it_is_for_registered_teams_while_the_trial_is_open(cast, trial):
    assert [fetch(user).status_code for user in (None, make_user("passer-by"))] == [401, 403]
    change(trial, opens_at="2999-01-01T00:00Z")
    assert [fetch(user).status_code for user in (cast.participant, cast.organizer)] == [404, 200]


def test_a_closed_set_that_comes_later_withholds_a_zip_that_was_sent(cast, trial):
    sent = fetch(cast.participant)
    truth = [text_file("x.jpg | Eng\n")]
    make_phase(trial.task, "later", truth=truth, images=image_set(cast.competition, {"x.jpg": TRIAL_IMAGES["a.jpg"]}))
    refused = fetch(cast.participant, If_None_Match=sent["ETag"])
    assert (refused.status_code, "Later" in refused.json()["detail"]) == (409, False)
    assert "would give away inputs of Closed: Later" in fetch(cast.organizer).json()["detail"]


def test_nothing_leaves_of_truth_that_a_ranked_phase_has_too(cast, trial):
    """The admin refuses this, and an import can leave it behind."""
    images = image_set(cast.competition, dict.fromkeys(IMAGES, "new"))
    make_phase(trial.task, "same", truth=[text_file(TRUTH)], images=images, is_trial=True, offers_truth=True)
    assert fetch(cast.participant, "?phase=same").status_code == 409
    assert "has truth in common with Closed: Test" in fetch(cast.organizer, "?phase=same").json()["detail"]


def test_file_names_that_a_run_would_hide_stay_on_the_site(cast, trial):
    images = image_set(cast.competition, {"one/Tam.jpg": "one", "two/Kan.jpg": "two", "three/Kan.jpg": "three"})
    truth = [text_file("one/Tam.jpg | Tam\ntwo/Kan.jpg | Kan\nthree/Kan.jpg | Kan\n")]
    make_phase(trial.task, "named", truth=truth, images=images, is_trial=True)
    described, _ = contents(fetch(cast.participant, "?phase=named"))
    assert [files[0]["name"] for files in described["samples"].values()] == ["file.jpg"] * 3


def test_the_truth_of_a_private_split_is_never_offered(cast, trial):
    images = image_set(cast.competition, {"x.jpg": "one", "y.jpg": "two"})
    truth = [text_file("x.jpg | Tam\ny.jpg | Kan\n")]
    split = Split(private_list=store(text_file("y.jpg\n")))
    make_phase(trial.task, "split", truth=truth, images=images, split=split, is_trial=True, offers_truth=True)
    described, files = contents(fetch(cast.participant, "?phase=split"))
    assert (described["scoring"], files) == (None, ["one", "two"])
