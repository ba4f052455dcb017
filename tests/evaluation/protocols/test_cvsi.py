import pytest

from evaluation import pipeline
from evaluation.protocol import Invocation
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, refusal, written

TRUTH = {"truth.txt": "1.jpg|Eng\n2.jpg|Ben\n3.jpg|Hin\n4.jpg|Hin"}
TRIPLETS = {"EngHinBen.txt": "e.jpg|Eng\nh.jpg|Hin\nb.jpg|Ben", "EngHinOri.txt": "e.jpg|Eng\no.jpg|Ori"}


def loaded(files, **options):
    protocol = load_protocol("cvsi", options)
    with written(files) as sources:
        return protocol, pipeline.read_truth(protocol, sources)[0]


def by_triplet(submission):
    result = evaluate("cvsi", TRIPLETS, submission)
    measures = result.measures["all"]
    return measures.metrics["accuracy"], measures.breakdowns["accuracy_by_group"], result.warnings


def test_windows_paths_and_any_letter_case_are_read():
    lines = "D:\\my set, 2\\ images \\1.jpg |ENG\n./2.JPG| ben\n3 | Hin\n4.jpg|Ben"
    measures = evaluate("cvsi", TRUTH, {"result.txt": lines}).measures["all"]
    assert measures.metrics == pytest.approx({"accuracy": 75, "mean_class_accuracy": 250 / 3})
    assert measures.breakdowns == {
        "accuracy_by_class": {"Eng": 100, "Hin": 50, "Ben": 100},
        "confusion": {"Eng → Eng": 1, "Hin → Hin": 1, "Hin → Ben": 1, "Ben → Ben": 1},
    }


@pytest.mark.parametrize("options", [{"scripts": "eng,hin,ben"}, {"task": "3"}])
def test_a_script_outside_the_task_is_wrong_with_a_warning(options):
    result = evaluate("cvsi", TRUTH, {"r.txt": "1|Eng\n2|Ben\n3|Hin\n4|Kor"}, **options)
    assert result.measures["all"].metrics["accuracy"] == 75
    assert result.warnings == ['Scripts outside this task in 1 answer: "Kor". They score as wrong.']


@pytest.mark.parametrize(
    ("truth", "submission", "message"),
    [
        (TRUTH, "1.jpg|Latin", 'found "Latin"; expected one of Eng'),
        (TRUTH, "9.jpg|Eng\n1.jpg|Eng", '"9.jpg" is not a sample'),
        (TRUTH, "1.jpg|Eng\n1.jpg|Eng", "appears twice"),
        (TRUTH, "1.jpg Eng", 'expected rows of "<sample> | <script>"'),
        (TRIPLETS, "e.jpg|Eng\ne.jpg|Hin", 'is "Hin" here and "Eng" at r.txt, line 1'),
        ({"EngHinBen.txt": "e.jpg|Kor"}, "e.jpg|Eng", 'found "Kor"; expected Eng, Hin, Ben'),
        ({**TRIPLETS, "EngHinGuj.txt": "e.jpg|Hin"}, "e.jpg|Eng", "expected one script"),
        ({**TRIPLETS, "rest.txt": "x.jpg|Hin"}, "e.jpg|Eng", "has no triplet in its name"),
    ],
)
def test_bad_files_are_refused(truth, submission, message):
    assert message in refusal("cvsi", truth, {"r.txt": submission})


def test_an_unknown_script_in_the_options_is_refused():
    assert '"Lat" is not a script' in refusal("cvsi", TRUTH, TRUTH, scripts="Eng,Lat")


def test_one_file_serves_all_triplets_and_equal_repeats_count_once():
    lines = "e.jpg|Eng\nh.jpg|Hin\nb.jpg|Ben\ne.jpg|eng\no.jpg|Hin"
    assert by_triplet({"Task1Result.txt": lines}) == (80, {"EngHinBen": 100, "EngHinOri": 50}, [])


@pytest.mark.parametrize("pattern", ["Classify{}.txt", "run/Classify{}/Task1Result.txt", "english_{}.txt"])
def test_a_triplet_is_known_by_its_file_or_folder(pattern):
    files = {pattern.format("EngHinBen"): "e|Eng\nh|Hin\nb|Ben", pattern.format("ori-eng-hin"): "e|Hin\no|Ori"}
    assert by_triplet(files) == (80, {"EngHinBen": 100, "EngHinOri": 50}, [])


def test_a_word_beside_a_triplet_is_no_fourth_script():
    files = {"EngHinBen_original.txt": "e|Eng\nh|Hin\nb|Ben", "EngHinOri_benchmark.txt": "e|Hin\no|Ori"}
    assert by_triplet(files) == (80, {"EngHinBen": 100, "EngHinOri": 50}, [])


def test_lines_outside_a_triplet_pass_in_silence():
    everything = "e|Eng\nh|Hin\nb|Ben\no|Ben"
    files = {"EngHinBen.txt": everything, "EngHinOri.txt": everything}
    assert by_triplet(files) == (80, {"EngHinBen": 100, "EngHinOri": 50}, [])


def test_a_missing_triplet_is_wrong_and_a_foreign_one_is_skipped():
    accuracy, _, warnings = by_triplet({"EngHinBen.txt": "e|Eng\nh|Hin\nb|Ben\no|Ori", "EngHinGuj.txt": "e|Eng"})
    assert accuracy == 60
    assert warnings == [
        'Skipped "EngHinGuj.txt": this task has no triplet EngHinGuj.',
        'No file for 1 triplet: "EngHinOri". They score as wrong.',
    ]


def test_a_program_starts_once_for_each_triplet_and_each_has_a_column():
    protocol, truth = loaded(TRIPLETS)
    convention = (("{list}", "{result}"), "Task1TestImages.txt", "Task1Result.txt")
    assert truth.samples == ["b.jpg", "e.jpg", "h.jpg", "o.jpg"]
    assert protocol.invocations(truth) == [
        Invocation("ClassifyEngHinBen", *convention, samples=(0, 1, 2)),
        Invocation("ClassifyEngHinOri", *convention, samples=(1, 3)),
    ]
    columns = [column.key for column in protocol.breakdown_columns(truth)]
    assert columns == ["accuracy_by_group.EngHinBen", "accuracy_by_group.EngHinOri"]


@pytest.mark.parametrize(
    ("options", "command", "result"),
    [
        ({}, "ClassifyAllScripts", "Task6Result.txt"),
        ({"task": 3}, "ClassifyNorthIndianScripts", "Task3Result.txt"),
        ({"task": 4}, "ClassifySouthIndianScripts", "Task4Result.txt"),
        ({"scripts": "Kor,Jap,Tha,Chi,Eng"}, "ClassifyOrientalScripts", "Task5Result.txt"),
    ],
)
def test_other_tasks_have_one_command(options, command, result):
    protocol, truth = loaded({"truth.txt": "1.jpg|Eng"}, **options)
    assert [(start.command, start.result_name) for start in protocol.invocations(truth)] == [(command, result)]


def test_a_csv_file_works_too():
    assert metrics("cvsi", TRUTH, {"r.csv": "Script,Image\nEng,1.jpg"})["accuracy"] == 25


def test_the_script_may_come_first():
    assert metrics("cvsi", TRUTH, {"r.txt": "Eng | 1.jpg\nBen | 2.jpg"})["accuracy"] == 50
