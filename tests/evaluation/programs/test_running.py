import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.formats.files import InputFile
from evaluation.limits import Limits
from evaluation.programs.aliases import aliased
from evaluation.programs.inspection import inspect_program
from evaluation.programs.running import run_program
from evaluation.programs.unpacking import write_files
from evaluation.registry import load_protocol
from evaluation.sandbox.types import Caps, Cause
from tests.evaluation.programs.building import built, zipped
from tests.evaluation.running import written
from tests.evaluation.sandbox.workers import as_worker

pytestmark = pytest.mark.stack

# Each image holds the answer that the programs here give for it. The last one's is wrong.
IMAGES = {"Eng/1.jpg": b"Eng", "Hin/1.jpg": b"Hin", "Ben/1.jpg": b"Ben", "Ori/1.jpg": b"Eng"}
LINES = [f"{name} | {name[:3]}\n" for name in IMAGES]
ALL_SCRIPTS = {"truth.txt": "".join(LINES)}
TRIPLETS = {"EngHinBen.txt": "".join(LINES[:3]), "EngHinOri.txt": "".join(LINES[:2] + LINES[3:])}
ANSWER = 'while read -r image; do echo "$image | $(cat $image)"; done < "$1" > "$2"\n'


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    shutil.rmtree(folder)


def read_truth(protocol, files):
    with written(files) as sources:
        return pipeline.read_truth(protocol, sources)[0]


def closed_run(upload, folder, cache, truth_files=ALL_SCRIPTS, name="cvsi", seconds=60):
    protocol = load_protocol(name)
    truth = read_truth(protocol, truth_files)
    originals = write_files(IMAGES, folder / "originals")
    images = {sample: InputFile(sample, 0, (originals / sample).read_bytes) for sample in truth.samples}
    settings = {"destination": folder / "output", "cache": cache, "caps": Caps(seconds=seconds), "limits": Limits()}
    with written(upload) as [source]:
        return run_program(source, protocol.invocations(truth), images, seed="seed", hidden=[originals], **settings)


def accuracy(run, truth_files=ALL_SCRIPTS, name="cvsi"):
    assert run.cause is Cause.FINISHED, run.log
    protocol = load_protocol(name)
    truth = aliased(read_truth(protocol, truth_files), "seed")
    return pipeline.evaluate(protocol, truth, run.files).measures["all"].metrics["accuracy"]


def test_linux_program_is_scored_and_rescored_without_its_images(tmp_path, cache):
    run = closed_run({"entry": built("classify")}, tmp_path, cache)
    shutil.rmtree(tmp_path / "originals")
    assert accuracy(run) == 75
    assert accuracy(run, {"truth.txt": "Ori/1.jpg | Eng\n" + "".join(LINES[:3])}) == 100
    assert run.seconds_per_1000_images == pytest.approx(250 * run.seconds)
    assert "classified" in run.log


def test_windows_program_gets_windows_paths(tmp_path, cache):
    run = closed_run({"entry.exe": built("classify", "windows")}, tmp_path, cache)
    assert accuracy(run) == 75
    assert run.files[0].path.read_bytes().startswith(b"Z:\\images\\i")


def test_windows_program_runs_for_a_worker_that_is_not_root():
    upload = {"entry.exe": built("classify", "windows")}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o777)
        # That user may be unable to read this Python's modules, so they are loaded first.
        read_truth(load_protocol("cvsi"), ALL_SCRIPTS)
        assert accuracy(as_worker("user-plain", lambda: closed_run(upload, folder, folder / "cache"))) == 75


def test_windows_crash_ends_at_once_and_nothing_of_the_upload_runs_in_wines_start(tmp_path, cache):
    crash = built("crash", "windows")
    assert (
        closed_run({"entry.zip": zipped({"run.exe": crash, "cmd.exe": crash})}, tmp_path, cache).cause is Cause.CRASHED
    )


def test_nothing_carries_over_between_windows_runs(tmp_path, cache):
    seen = "C:\\windows\\seen"
    batch = f"if exist {seen} exit 1\r\necho x > {seen}\r\nif exist {seen} classify.exe %1 %2\r\n"
    upload = {"entry.zip": zipped({"run.bat": batch, "classify.exe": built("classify", "windows")})}
    assert accuracy(closed_run(upload, tmp_path, cache, TRIPLETS), TRIPLETS) == pytest.approx(500 / 6)


def test_32_bit_windows_program_is_refused_without_wine32():
    protocol = load_protocol("cvsi")
    invocations = protocol.invocations(read_truth(protocol, ALL_SCRIPTS))
    with written({"xp.exe": built("classify", "windows32")}) as [source], pytest.raises(Refusal, match="no wine32"):
        inspect_program(source, invocations, Limits(), wine32=False)


def test_each_triplet_sees_its_own_images_in_a_fresh_sandbox(tmp_path, cache):
    script = 'set -e; mkdir /tmp/seen; test "$(ls /images | wc -l)" = 3; echo $RUBRIC_COMMAND; echo x > log.txt\n'
    run = closed_run({"entry.sh": script + ANSWER}, tmp_path, cache, TRIPLETS)
    assert accuracy(run, TRIPLETS) == pytest.approx(500 / 6)
    assert [file.name for file in run.files] == [
        "ClassifyEngHinBen/Task1Result.txt",
        "ClassifyEngHinOri/Task1Result.txt",
    ]
    assert "\nClassifyEngHinOri\n" in run.log


def test_triplets_share_the_time_cap(tmp_path, cache):
    run = closed_run({"entry.sh": "sleep 0.6\n" + ANSWER}, tmp_path, cache, TRIPLETS, seconds=1)
    assert (run.cause, run.files) == (Cause.TIME, [])


def test_script_saved_on_windows_runs(tmp_path, cache):
    script = "\ufeff#!/bin/sh\n" + ANSWER
    assert accuracy(closed_run({"entry": script.replace("\n", "\r\n")}, tmp_path, cache)) == 75


def test_program_sees_no_original_name(tmp_path, cache):
    run = closed_run({"entry.sh": 'ls -lR /images; cat "$1" /proc/self/mountinfo; env'}, tmp_path, cache)
    assert run.cause is Cause.NO_OUTPUT
    assert "/images/i" in run.log
    assert not [word for word in ("Eng", "Hin/", "originals") if word in run.log]


def test_clamm_program_reads_its_model_by_relative_path_and_overwrites_an_old_result(tmp_path, cache):
    script = """
import json, pathlib, sys
model = json.load(open("model/classes.json"))
lines = [f"{image.name},{model[image.read_text()]}\\n" for image in pathlib.Path(sys.argv[1]).iterdir()]
pathlib.Path(sys.argv[2], "labels.csv").write_text("".join(lines))
"""
    files = {"entry/main.py": script, "entry/model/classes.json": '{"Eng": 1, "Hin": 2, "Ben": 3}'}
    files |= {"entry/labels.csv": "old.jpg,1", "entry/weights.csv": "0.1,0.2"}
    truth = {"truth.csv": "".join(f"{name},{number}\n" for number, name in enumerate(IMAGES, 1))}
    run = closed_run({"entry.zip": zipped(files)}, tmp_path, cache, truth, "clamm-crisp")
    assert accuracy(run, truth, "clamm-crisp") == 75


def test_awkward_upload_cannot_make_the_start_fail(tmp_path, cache):
    folder = "$(exit 1) '\" é/" * 40
    files = {f"{folder}-{number:0240}.txt": "x" * 2**18 for number in range(300)}
    files |= {f"{number:0255}": "" for number in range(300)} | {"Task6TestImages.txt/x": "", "--bind": ""}
    run = closed_run({"entry.zip": zipped(files | {f"{folder}run.sh": ANSWER})}, tmp_path, cache)
    assert accuracy(run) == 75


def test_script_saved_on_windows_can_call_others(tmp_path, cache):
    files = {
        "run.sh": 'set -e\n. ./settings.sh\ntools/classify "$1" "$2"\n',
        "settings.sh": "export BAR='|'\n",
        "tools/classify": """\ufeff#!/usr/bin/env python
import os, sys
with open(sys.argv[2], "w") as result:
    for image in open(sys.argv[1]).read().split():
        print(image, {"|": "|"}[os.environ["BAR"]], open(image).read(), file=result)
""",
    }
    upload = zipped({name: text.replace("\n", "\r\n") for name, text in files.items()})
    assert accuracy(closed_run({"entry.zip": upload}, tmp_path, cache)) == 75


def test_program_may_write_beside_itself_and_the_next_triplet_sees_none_of_it(tmp_path, cache):
    script = 'set -e; cd "$(dirname "$0")"; mkdir work; echo x > model/cache; echo x >> run.log\n' + ANSWER
    upload = zipped({"run.sh": script, "model/weights": "1", "run.log": ""})
    assert accuracy(closed_run({"entry.zip": upload}, tmp_path, cache, TRIPLETS), TRIPLETS) == pytest.approx(500 / 6)


def test_script_whose_interpreter_is_missing_is_not_started(tmp_path, cache):
    with pytest.raises(Refusal, match='entry: needs "snobol", which is not installed'):
        closed_run({"entry": "#!/usr/bin/env snobol\n"}, tmp_path, cache)
