"""Sets of PDFs, pen strokes and text, with shared files."""

import json

import pytest

from competitions.catalog.images.indexing import compare
from competitions.catalog.models import Task
from competitions.catalog.prepared import prepare
from competitions.submissions.inputs import NotReady, checked_inputs
from competitions.submissions.models import ProgramRun
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import image_set, run, text_file
from tests.evaluation.programs.test_other_inputs import ink, pdf

LABELS = {"a": "invoice", "b": "letter", "c": "memo"}
TRUTH = "id,label\n" + "".join(f"{sample},{label}\n" for sample, label in LABELS.items())


@pytest.fixture
def add(cast):
    fields = {"title": "Closed", "slug": "closed", "protocol": "classification", "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)

    def add(files, slug="test", truth=TRUTH, **choices):
        inputs = image_set(cast.competition, files)
        for name, value in choices.items():
            setattr(inputs, name, value)
        inputs.save()
        return make_phase(task, slug, truth=[text_file(truth, "truth.csv")], images=inputs, is_trial=slug == "trial")

    return add


def given(phase):
    inputs = checked_inputs(phase, prepare(phase.setup))
    files = {sample: [first, *inputs["beside"].get(sample, [])] for sample, first in inputs["images"].items()}
    return {sample: [file.name for file in each] for sample, each in files.items()}, list(inputs["shared"])


def each(pattern, content=lambda sample: f"{sample * 3}"):
    return {pattern.format(sample): content(sample) for sample in LABELS}


def test_only_the_chosen_types_reach_programs(add):
    files = each("{}.png") | each("{}.txt", LABELS.get) | each("ocr/{}.json") | {"truth.json": TRUTH, "words.lst": "x"}
    phase = add(files, other_types=["json"], shared_files="Words.lst")
    assert given(phase) == ({sample: [f"{sample}.png", f"ocr/{sample}.json"] for sample in LABELS}, ["Words.lst"])
    report = compare(phase)
    assert (str(report), report.extra_names) == ("3 of 3 samples have an input", ["truth.json"])


def test_a_folder_is_a_sample_only_where_the_set_says_so(add):
    files = each("{}/page10.png") | each("{}/page2.png") | each("{}/strokes.json")
    with pytest.raises(NotReady, match="has no file for 3 samples"):
        given(add(files))
    phase = add(files, "folders", by_folder=True, other_types=["json"])
    assert given(phase)[0]["b"] == ["b.png", "b/page10.png", "b/strokes.json"]
    assert compare(phase).extra == 0


@pytest.mark.parametrize(
    ("files", "choices", "reason"),
    [
        (
            each("{}.json", lambda sample: json.dumps({"word": LABELS[sample].title(), "drawing": [[1, 2]]})),
            {"other_types": ["json"]},
            'The samples\' .json files hold their labels, such as "invoice"',
        ),
        (
            each("{}.png") | each("{}.txt", LABELS.get),
            {"other_types": ["txt"]},
            "The samples' .txt files hold their labels",
        ),
        (
            each("{}.png") | {"data/classes.csv": "\ufeff" + TRUTH.replace("\n", "\r\n")},
            {"shared_files": "classes.csv"},
            'The shared file "classes.csv" is a truth file',
        ),
        (each("{}.png"), {"shared_files": "lexicon.txt"}, 'has 0 files named "lexicon.txt"'),
    ],
)
def test_programs_wait_while_they_would_get_truth(add, files, choices, reason):
    phase = add(files, **choices)
    assert reason in str(compare(phase))
    with pytest.raises(NotReady) as waiting:
        given(phase)
    assert reason in str(waiting.value)


def test_truth_of_a_file_for_each_sample_is_known(cast):
    task = Task.objects.create(competition=cast.competition, slug="t", protocol="transcription", accepts="programs")
    texts = each("{}.txt", lambda sample: f"Dear {sample},\nthank you.")
    inputs = image_set(cast.competition, each("{}.png") | texts)
    inputs.other_types = ["txt"]
    inputs.save()
    phase = make_phase(task, truth=[text_file(text, name) for name, text in texts.items()], images=inputs)
    assert "The samples' .txt files are truth files" in str(compare(phase))


def test_a_list_of_all_classes_is_no_label(add):
    files = each("{}.json", lambda sample: json.dumps({"classes": list(LABELS.values()), "drawing": [ord(sample)]}))
    assert given(add(files, other_types=["json"]))[0]["a"] == ["a.json"]


@pytest.mark.parametrize(("suffix", "make"), [("pdf", pdf), ("inkml", ink)])
def test_a_closed_file_is_known_under_other_metadata(add, suffix, make):
    add(each("{}." + suffix, lambda sample: make(LABELS[sample])), other_types=[suffix])
    trial = add({f"x.{suffix}": make("other")}, "trial", "id,label\nx,form\n", other_types=[suffix])
    with pytest.raises(NotReady, match="would give away inputs of Closed: Test"):
        given(trial)


def test_a_trial_may_share_the_lexicon_but_no_closed_sample(add):
    add(each("{}.txt") | {"lexicon.txt": "salt"}, other_types=["txt"], shared_files="lexicon.txt")
    choices = {"truth": "id,label\nx,form\n", "other_types": ["txt"], "shared_files": "lexicon.txt"}
    trial = add({"x.txt": "xxx", "lexicon.txt": "salt"}, "trial", **choices)
    assert given(trial) == ({"x": ["x.txt"]}, ["lexicon.txt"])
    trial.images = image_set(trial.task.competition, {"x.png": "xxx", "lexicon.txt": "aaa"})
    trial.images.shared_files = "lexicon.txt"
    with pytest.raises(NotReady, match="would give away inputs of Closed: Test"):
        given(trial)


@pytest.mark.stack
def test_a_program_reads_strokes_and_the_shared_file(cast, add):
    files = each("{}.inkml", lambda sample: ink(LABELS[sample])) | {"lexicon.txt": "letter"}
    add(files, other_types=["inkml"], shared_files="lexicon.txt")
    script = """
        cat "$1"/* | grep -c -E 'invoice|letter|memo'; cat "$1"/* | grep -c '<trace '
        echo id,label > answers.csv
        for file in "$1"/*.inkml; do echo "$(basename "$file"),$(cat /input/lexicon.txt)"; done >> answers.csv
    """
    assert run(cast.participant, script)["metrics"]["accuracy"] == pytest.approx(33.33)
    assert ProgramRun.objects.get().log.splitlines()[1:3] == ["0", "6"]
