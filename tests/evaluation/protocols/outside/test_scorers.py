import sys

import pytest

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.packing import pack, unpack
from evaluation.protocol import ScorerFault
from evaluation.registry import load_protocol
from tests.evaluation.programs.building import zipped
from tests.evaluation.running import metrics, refusal, written

stack = pytest.mark.stack

RRC = """
import json, sys, zipfile
given = dict(argument[1:].split("=") for argument in sys.argv[1:])

def load(path):
    with zipfile.ZipFile(path) as archive:
        files = {name.split("_", 1)[1]: archive.read(name).decode() for name in archive.namelist()}
    for name, text in files.items():
        if "!" in text:
            raise Exception(f"Bad line in {name}: {text}")
    return files

report = {"calculated": True, "Message": "", "method": "{}"}
try:
    truth, results = load(given["g"]), load(given["s"])
    for name, text in results.items():
        if text == "ask":
            raise Exception(f"Expected {truth[name]}")
    right = sum(results.get(name) == text for name, text in truth.items())
    report["method"] = {"hmean": right / len(truth), "precision": 1, "recall": float(given.get("p", 0))}
except Exception as error:
    report.update(calculated=False, Message=str(error))
with zipfile.ZipFile(given["o"] + "/results.zip", "w") as archive:
    archive.writestr("method.json", json.dumps(report))
"""
RRC_TRUTH = {"gt.zip": zipped({"gt_img_1.txt": "CITY", "gt_img_2.txt": "PARK"})}
CODABENCH = """
import json, os, sys
assert os.getcwd() == "/app/program" and sys.argv[1:] == ["/app/input", "/app/output"]
open("scratch", "w").close()
truth, result = (float(open(f"/app/input/{side}/value.txt").read()) for side in ("ref", "res"))
json.dump({"error": abs(truth - result), "extra": "text"}, open("/app/output/scores.json", "w"))
"""
METADATA = "command: python $program/score.py $input $output"


@pytest.fixture
def scorer(tmp_path):
    def store(files):
        (tmp_path / "stored").write_bytes(zipped(files))
        return str(tmp_path / "stored")

    return store


def codabench(scorer, submission="7.5", **options):
    return metrics("codabench-program", {"value.txt": "10"}, {"value.txt": submission}, scorer=scorer, **options)


@stack
def test_rrc_script_scores_a_zip_with_a_wrapping_folder(scorer):
    stored = scorer({"ch4/script.py": RRC, "ch4/rrc_evaluation_funcs.py": ""})
    submission = {"submit.zip": zipped({"mine/res_img_1.txt": "CITY", "mine/res_img_2.txt": "DARK"})}
    scores = metrics("rrc-script", RRC_TRUTH, submission, scorer=stored, parameters="0.25")
    assert scores == {"hmean": 0.5, "precision": 1, "recall": 0.25}


@stack
def test_rrc_script_uses_the_libraries_of_a_runtime(scorer, monkeypatch):
    monkeypatch.setenv("RUBRIC_RUNTIMES", f"science={sys.prefix}")
    stored = scorer({"evaluate.py": "import shapely" + RRC})
    assert metrics("rrc-script", RRC_TRUTH, {"res_img_1.txt": "CITY"}, scorer=stored, runtime="science")["hmean"] == 0.5


@stack
def test_rrc_script_can_take_bare_files(scorer):
    script = RRC.replace('load(given["g"]), load(given["s"])', '(json.load(open(given[side])) for side in "gs")')
    options = {"scorer": scorer({"script.py": script}), "truth_as": "json", "submission_as": "json"}
    assert metrics("rrc-script", {"a.json": '{"1": "A"}'}, {"b.json": '{"1": "A"}'}, **options)["hmean"] == 1
    assert "expected one file" in refusal("rrc-script", {"a.json": "{}"}, {"b.json": "", "c.json": ""}, **options)


@stack
def test_rrc_message_about_the_submission_reaches_the_participant(scorer):
    message = refusal("rrc-script", RRC_TRUTH, {"res_img_1.txt": "CITY!"}, scorer=scorer({"script.py": RRC}))
    assert message == "the organizers' scorer says: Bad line in img_1.txt: CITY!"


@stack
@pytest.mark.parametrize(("truth", "answer"), [("PARK!", "CITY"), ("PARK", "ask")])
def test_rrc_message_that_quotes_truth_goes_to_the_organizer_alone(scorer, truth, answer):
    with pytest.raises(ScorerFault, match="PARK"):
        metrics("rrc-script", {"gt_img_1.txt": truth}, {"res_img_1.txt": answer}, scorer=scorer({"script.py": RRC}))


@stack
def test_rrc_message_that_is_a_traceback_goes_to_the_organizer_alone(scorer):
    stored = scorer({"script.py": RRC.replace("str(error)", "__import__('traceback').format_exc()")})
    with pytest.raises(ScorerFault, match="Traceback"):
        metrics("rrc-script", RRC_TRUTH, {"res_img_1.txt": "CITY!"}, scorer=stored)


@stack
def test_codabench_program_writes_scores_json(scorer):
    stored = scorer({"metadata.yaml": METADATA, "score.py": CODABENCH})
    assert codabench(stored, columns="error:Error:lower") == {"error": 2.5}
    with pytest.raises(ScorerFault, match=r"(?s)Traceback.*could not convert"):
        codabench(stored, "seven", columns="error")


@stack
@pytest.mark.parametrize("lines", ["score: 1e-05", "score:0.00001", r"time:0:12\r\nscore:1e-05\r"])
def test_codalab_program_writes_scores_txt(scorer, lines):
    stored = scorer({"metadata": f"command: |\n  printf '{lines}\\n' > $output/scores.txt"})
    assert codabench(stored) == {"score": 0.00001}


@stack
def test_scorer_saved_on_windows_may_write_among_its_inputs(scorer):
    script = "set -e\r\nmv $1/res/value.txt $1/ref/sent\r\necho score: $(cat $1/ref/sent) > $2/scores.txt\r\n"
    stored = scorer({"metadata.yaml": "command: bash $program/score.sh $input $output\r\n", "score.sh": script})
    assert codabench(stored) == {"score": 7.5}


@stack
@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sleep 20", "passed the time limit"),
        ("echo > $output/other", "neither scores.json nor scores.txt"),
        ("echo 'other: 1' > $output/scores.txt", 'no finite number for "score".\nIt reported other = 1'),
        ("echo '{\"score\": NaN}' > $output/scores.json", "no finite number"),
        ("echo '{' > $output/scores.json", "cannot be read"),
        (f"echo '{'[' * 2000}' > $output/scores.json", "cannot be read"),
    ],
)
def test_broken_scorer_is_a_fault(scorer, command, reason):
    with pytest.raises(ScorerFault, match=reason):
        codabench(scorer({"metadata.yaml": f"command: |\n  {command}"}), seconds=1)


def test_columns_are_declared_and_the_first_is_ranked():
    protocol = load_protocol("codabench-program", {"columns": "cer: Character errors :lower, f1, wer:lower"})
    columns = [(metric.key, metric.label, metric.higher_is_better) for metric in protocol.metrics]
    assert columns == [("cer", "Character errors", False), ("f1", "f1", True), ("wer", "wer", False)]
    assert [ranking.metric for ranking in protocol.rankings] == ["cer"]


@pytest.mark.parametrize("columns", ["a, a", "a:A:sideways", ":A"])
def test_bad_columns_are_refused(columns):
    with pytest.raises(Refusal, match="column"):
        load_protocol("rrc-script", {"columns": columns})


def test_checking_a_file_needs_no_scorer():
    with written({"results.zip": zipped({"mine/a.txt": "1"})}) as sources:
        for name, path in [("rrc-script", "a.txt"), ("codabench-program", "mine/a.txt"), ("script", "mine/a.txt")]:
            answers, warnings = pipeline.read_submission(load_protocol(name), sources, None)
            assert (answers.files, warnings) == ({path: b"1"}, [])


def test_truth_has_no_samples_and_survives_the_cache(scorer):
    protocol = load_protocol("rrc-script", {"scorer": scorer({"script.py": ""})})
    with written(RRC_TRUTH) as sources:
        truth = unpack(pack(pipeline.read_truth(protocol, sources)[0]), protocol.truth_type)
    assert (truth.samples, truth.files) == ([], {"gt_img_1.txt": b"CITY", "gt_img_2.txt": b"PARK"})


@pytest.mark.parametrize(
    ("name", "files", "reason"),
    [
        ("rrc-script", {"a.py": "", "b.py": ""}, "name the one to run"),
        ("rrc-script", {"../script.py": ""}, "cannot be unpacked"),
        ("codabench-program", {"score.py": ""}, "no metadata.yaml"),
        ("codabench-program", {"metadata.yaml": "description: none"}, "no line such as"),
        ("codabench-program", {"metadata.yaml": "command: !!bool maybe"}, "is not valid YAML"),
    ],
)
def test_scorer_that_cannot_start_is_refused_with_the_truth(scorer, name, files, reason):
    assert reason in refusal(name, RRC_TRUTH, {"a.txt": ""}, scorer=scorer(files))


def test_submission_cannot_write_outside_its_folder(scorer):
    submission = {"results.zip": zipped({"../ref/value.txt": "7"})}
    stored = scorer({"metadata.yaml": METADATA})
    assert "leads out of its folder" in refusal("codabench-program", {"value.txt": "10"}, submission, scorer=stored)
