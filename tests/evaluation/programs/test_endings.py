"""What is known of a run that failed. These use the real sandbox."""

from threading import Event

import pytest

from evaluation.formats.files import InputFile
from evaluation.limits import MEGABYTE, Limits
from evaluation.programs.running import run_program
from evaluation.programs.watching import OpenWatch
from evaluation.protocol import Invocation
from evaluation.sandbox import copies
from evaluation.sandbox.types import Caps, Cause
from evaluation.stopping import stopped_by
from tests.evaluation.programs.building import built, zipped
from tests.evaluation.programs.containers import script_image
from tests.evaluation.programs.test_container_images import run_image
from tests.evaluation.running import written

pytestmark = pytest.mark.stack
TO_FOLDER = Invocation("run", ("{images}", "{output}"))
TO_FILE = Invocation("run", ("{list}", "{result}"), result_name="Result.txt")


@pytest.fixture
def start(tmp_path):
    def start(upload, invocations=(TO_FOLDER,), names=("scans/a.png", "b.png"), **options):
        images = {name: InputFile(name, 0, lambda: b"pixels") for name in names}
        settings = {"destination": tmp_path / "output", "cache": tmp_path / "cache", "caps": Caps(), "limits": Limits()}
        with written(upload) as [source]:
            return run_program(source, invocations, images, seed="seed", **settings | options)

    return start


@pytest.mark.parametrize("options", [(), ("-static",)])
def test_c_program_that_crashes_keeps_what_it_printed_and_its_signal_is_named(start, options):
    run = start({"entry": built("last_words", "linux", *options)})
    assert run.log.startswith("--- run\nLoaded 42 weights\n--- run: crashed, ")
    assert run.details == ["It was ended by SIGSEGV (Segmentation fault): exit status 139."]


def test_c_program_in_an_image_keeps_what_it_printed():
    _, log, _ = run_image(script_image("#!/bin/sh\nexec /crash", {"crash": built("last_words", "linux", "-static")}))
    assert ("Loaded 42 weights\n" in log, "SIGSEGV" in log) == (True, True)


def test_c_program_that_hangs_is_heard_while_it_runs_and_can_be_stopped(start):
    stop = Event()
    with stopped_by(stop):
        program = built("last_words", "linux", "-static", "-DHANG")
        run = start({"entry": program}, on_log=lambda log: "Loaded 42 weights" in log and stop.set())
    assert (run.cause, run.details) == (Cause.STOPPED, [])


def test_terminal_passes_text_unchanged_but_for_colours_and_cannot_be_misused(start):
    script = """
import fcntl, termios
open("/dev/stdout", "w").write("\\x1b[31mred\\x1b[0m\\tend\\n")
for request in (termios.TIOCSTI, termios.TIOCSETD):
    try:
        fcntl.ioctl(1, request, bytes(4))
    except OSError as error:
        print(error.strerror)
"""
    assert start({"entry.py": script}).log.splitlines()[1:4] == ["red\tend", *["Function not implemented"] * 2]


def test_trial_has_a_cap_of_its_own(start):
    script, caps = {"entry.sh": "sleep 0.3; echo x > result"}, Caps(trial_seconds=0.05)
    assert start(script, caps=caps).cause is Cause.FINISHED
    run = start({"entry.sh": "sleep 1000"}, caps=caps, is_trial=True)
    assert (run.cause, run.details) == (Cause.TIME, ["A trial may take 0.05 s."])


@pytest.mark.parametrize(
    ("names", "is_trial", "are_real"),
    [(["scans/a.png", "b.png"], True, True), (["a.png", "b.png"], False, False), (["x/a.png", "y/A.jpg"], True, False)],
)
def test_only_a_trial_shows_real_names_and_only_if_they_tell_the_samples_apart(start, names, is_trial, are_real):
    run = start({"entry.sh": "ls $1 > names"}, names=names, is_trial=is_trial)
    assert ("a.png" in run.files[0].path.read_text().split(), run.seed) == (are_real, "" if are_real else "seed")


@pytest.mark.parametrize(
    ("script", "invocation", "expected"),
    [
        ("true", TO_FOLDER, "Expected its result files in the folder /output, not empty. It wrote no file."),
        (
            "echo x > out.txt; echo x > /program/Result.txt",
            TO_FILE,
            "Expected the file /output/Result.txt, not empty. "
            'It wrote 2 files: "/output/out.txt", "/program/Result.txt".',
        ),
    ],
)
def test_no_output_names_what_was_expected_and_what_was_written(start, script, invocation, expected):
    run = start({"entry.sh": script}, [invocation])
    assert (run.cause, run.details) == (Cause.NO_OUTPUT, [expected])


@pytest.mark.parametrize(("folder", "model_megabytes"), [("output", 0), ("$2/output", 0), ("output", 2)])
def test_output_is_kept_although_the_upload_has_a_folder_of_its_name(start, monkeypatch, folder, model_megabytes):
    monkeypatch.setattr(copies, "MOST_MEGABYTES", 1)
    files = {"output/a.txt": "old", "output/stale.txt": "old", "model/weights": "w" * model_megabytes * MEGABYTE}
    script = f"mkdir -p {folder}/more; cd {folder}; echo new > a.txt; echo new > more/b.txt; ln -s /etc/passwd c"
    run = start({"entry.zip": zipped({"run.sh": script, **files})})
    kept = {file.name: file.path.read_text() for file in run.files}
    assert kept == {"run/output/a.txt": "new\n", "run/output/more/b.txt": "new\n"}


def test_what_it_writes_among_its_own_files_is_no_output_if_it_has_any_other(start):
    run = start({"entry.zip": zipped({"run.sh": "echo x > logs/new.log; echo x > a.txt", "logs/old.log": "old"})})
    assert [file.name for file in run.files] == ["run/a.txt"]


def lacking_a_library():
    return built("classify", "linux", "-Wl,--no-as-needed", "-lm").replace(b"libm.so.6", b"libq.so.6")


@pytest.mark.parametrize(
    ("upload", "said"),
    [
        (lambda: {"entry": lacking_a_library()}, "libq.so.6: cannot open shared object file"),
        (lambda: {"entry": built("classify").replace(b"/ld-linux", b"/no-linux")}, "exit status 127, which usually"),
        (lambda: {"entry": built("classify")[:200]}, "crashed"),
        (lambda: {"entry.sh": "python9 main.py $1"}, "python9: command not found"),
        (lambda: {"entry.py": "import torchless"}, "No module named 'torchless'"),
        (lambda: {"entry.py": "import pickle; pickle.load(open('model.pkl', 'rb'))"}, "FileNotFoundError"),
    ],
    ids=["library", "loader", "cut-off", "interpreter", "import", "model"],
)
def test_program_that_fails_to_load_has_seen_nothing(start, upload, said):
    run = start(upload())
    assert (run.cause, run.saw_inputs, said in run.log) == (Cause.CRASHED, False, True)


@pytest.mark.parametrize(
    "look", ["ls /images", "echo /images/*", "cat /input/*", "read line < $1", "cat *.txt", "find /"]
)
def test_any_way_to_learn_an_images_name_counts_as_seeing(start, look):
    assert start({"entry.sh": f"({look}) > /dev/null; exit 1"}, [TO_FILE]).saw_inputs


@pytest.mark.parametrize("name", ["lexicon.txt", "words/lexicon.txt"])
def test_opening_a_shared_file_by_its_known_name_counts_as_seeing(start, name):
    shared = {name: InputFile(name, 0, lambda: b"secret")}
    run = start({"entry.sh": f"cat /input/{name}; exit 1"}, shared=shared)
    assert ("secret" in run.log, run.saw_inputs) == (True, True)


def test_what_an_earlier_invocation_saw_still_counts(start):
    script = "test $RUBRIC_COMMAND = run && ls $1 > names"
    run = start({"entry.sh": script}, [TO_FOLDER, Invocation("second", ())])
    assert (run.cause, run.saw_inputs) == (Cause.CRASHED, True)


def test_folder_that_cannot_be_watched_counts_as_opened(tmp_path):
    watch = OpenWatch([tmp_path, tmp_path / "missing"])
    watch.start()
    watch.close()
    assert watch.was_opened
