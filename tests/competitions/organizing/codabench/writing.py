"""Small Codabench and CodaLab bundles. The task is to write each word of the input in capitals."""

import io

import yaml
from PIL import Image

from competitions.organizing.bundles.opening import import_any_bundle
from tests.evaluation.programs.building import zipped

SCORER = """
import json, pathlib
truth = pathlib.Path("/app/input/ref/words/truth.txt").read_text().split()
answers = pathlib.Path("/app/input/res/answers.txt").read_text().split()
right = [given == wanted for given, wanted in zip(answers, truth)]
json.dump({"first half": sum(right[:2]) / 2, "second": sum(right[2:]) / 2}, open("/app/output/scores.json", "w"))
"""
INGESTION = """
import sys
data, output, submission = sys.argv[1:]
sys.path.append(submission)
from model import predict
print("ingesting")
words = open(f"{data}/set/words.txt").read().split()
open(f"{output}/answers.txt", "w").write(" ".join(map(predict, words)))
"""
# It gets "lake" and "hill" wrong.
MODEL = "def predict(word):\n    return word if 'l' in word else word.upper()\n"
WORDS = {"dev": "park gate lake road", "final": "hill lake pond town"}


def picture():
    Image.new("RGB", (8, 8), "red").save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def task(index, name, **changes):
    programs = {"scoring_program": "scoring/", "ingestion_program": "ingestion"}
    return (
        {"index": index, "name": name, "input_data": f"{name}/in", "reference_data": f"{name}/ref"} | programs | changes
    )


def version_2(**changes):
    columns = [
        {"index": 0, "key": "first half", "title": "Start: two words", "sorting": "asc", "precision": 1},
        {"index": 1, "key": "second", "title": "End"},
        {"index": 2, "key": "mean", "title": "Mean", "computation": "avg", "computation_indexes": [0, 1]},
        {"index": 3, "key": "duration", "title": "Duration"},
    ]
    development = {"start": "1-2-2020", "end": "2090-03-04 18:30:00+02:00", "starting_kit": "kit"}
    return {
        "version": 2,
        "title": "Capitals",
        "description": "Write in capitals.",
        "image": "logo.png",
        "terms": "pages/terms.md",
        "pages": [{"title": "overview", "file": "pages/overview.html"}, {"title": "data", "file": "pages/data.md"}],
        "registration_auto_approve": True,
        "tasks": [task(0, "dev"), task(1, "final")],
        "phases": [
            {"index": 1, "name": "Final", "start": "2090-04-01", "tasks": [1], "max_submissions_per_day": 0},
            {"index": 0, "name": "Development", "tasks": [0], "max_submissions": 7, **development},
        ],
        "solutions": [{"index": 0, "tasks": [0, 1], "path": "baseline"}],
        "leaderboards": [{"primary_index": 2, "submission_rule": "Force_Best", "columns": columns}],
    } | changes


def files_of(described):
    files = {
        "competition.yaml": described if isinstance(described, str) else yaml.safe_dump(described, sort_keys=False),
        "logo.png": picture(),
        "pages/terms.md": "Be *fair*: $a_1$.\n",
        "pages/overview.html": "<h1>Overview</h1><h2>Welcome<b>&nbsp;</b><i>you&nbsp;</i>all</h2>",
        "pages/data.md": "# Data\n\nFour words.\n",
        "scoring/metadata.yaml": "command: python3 score.py",
        "scoring/score.py": SCORER,
        "ingestion/metadata": "command: python $ingestion_program/ingest.py $input $output $submission_program",
        "ingestion/ingest.py": INGESTION,
        "baseline/model.py": MODEL,
        "kit/README.md": "Start here.",
    }
    for name, words in WORDS.items():
        files |= {f"{name}/in/set/words.txt": words, f"{name}/ref/words/truth.txt": words.upper()}
    return files


def written(folder, described=None, files=None):
    """A zip, in a wrapping folder as a Mac makes it. A file that is None is left out."""
    every = files_of(described or version_2()) | (files or {})
    path = folder / "bundle.zip"
    path.write_bytes(zipped({f"bundle/{name}": content for name, content in every.items() if content is not None}))
    return path


def imported(folder, described=None, files=None, **options):
    return import_any_bundle(written(folder, described, files), **{"organizer": None} | options)
