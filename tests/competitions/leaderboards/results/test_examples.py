"""The sample that a task's page shows with its truth."""

import pytest
from bs4 import BeautifulSoup

from competitions.catalog.models import Phase
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from tests.competitions.cast import WORDS, browser_of, drain, make_phase, truth_file
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.secrecy.test_closed_images import closed_phase, picture
from tests.competitions.submissions.programs.closed import image_set, text_file


def example(task="words"):
    return BeautifulSoup(browser_of(None).get(f"/c/signs/{task}/").text, "lxml").select_one(".example")


def split_phase(cast):
    return make_phase(cast.task, "split", split=Split(private_list=store(text_file("1\n4\n"))))


@pytest.mark.parametrize("typed", ["2", "2.PNG"])
def test_the_chosen_sample_is_shown_with_its_picture_and_truth_and_no_answer(cast, typed):
    cast.change_phase(images=image_set(cast.competition, {"2.png": picture(5)}))
    assert example() is None
    Desk(cast.organizer).fill(cast.phase, example_sample=typed)
    assert [cell.text.strip() for cell in example()("td")] == [WORDS["2"]]
    assert example().img["src"].startswith("data:image/jpeg")


@pytest.mark.parametrize(("typed", "message"), [("7", 'has no sample "7"'), ("1", "is in the private split")])
def test_an_unknown_or_private_sample_is_refused_and_never_shown(cast, typed, message):
    cast.phase.delete()
    phase = split_phase(cast)
    assert message in text_of(Desk(cast.organizer).fill(phase, example_sample=typed))
    Phase.objects.update(example_sample=typed)
    assert example() is None
    Phase.objects.update(example_sample="2")
    assert WORDS["2"] in example().text


def test_it_goes_once_another_phase_keeps_the_same_truth_private(cast):
    cast.change_phase(example_sample="1")
    assert example()
    split_phase(cast)
    assert example() is None


def test_it_goes_once_its_picture_is_private_in_a_phase_of_other_truth(cast):
    cast.change_phase(example_sample="1", images=image_set(cast.competition, {"1.png": picture(1)}))
    truth, split = [truth_file(dict.fromkeys(WORDS, "other"))], Split(private_list=store(text_file("1\n4\n")))
    make_phase(cast.task, "split", truth=truth, split=split)
    assert example()
    Phase.objects.update(images=cast.phase.images)
    assert example() is None


def test_a_closed_set_has_none_and_nor_has_a_copy_of_its_picture(cast):
    cast.change_phase(example_sample="1", images=image_set(cast.competition, {"1.png": picture(1)}))
    assert example()
    closed_phase(cast.competition, example_sample="Eng-a.png")
    assert example() is None
    drain()
    assert (example(), example("closed")) == (None, None)
