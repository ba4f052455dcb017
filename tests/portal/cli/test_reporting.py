import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from lxml import html
from PIL import Image

from portal.cli import main
from tests.evaluation.protocols.evaltex.files import dataset_xml, saved
from tests.evaluation.scenes import zipped

SCORE = ["score", "evaltex", "--truth", "boxes.xml", "boxes.xml"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("boxes.xml").write_text(dataset_xml({"a.jpg": [(0, 0, 5, 5)], "../b.jpg": [(0, 0, 9, 9)]})["boxes.xml"])
    Path("images.zip").write_bytes(zipped({"scans/a.tif": saved(Image.new("L", (30, 20)), "TIFF")}))


def broken_links(folder):
    links = [
        (page.parent, urlsplit(link).path)
        for page in Path(folder).rglob("*.html")
        for link in html.fromstring(page.read_bytes()).xpath("//@href | //@src | //@action")
    ]
    assert links
    return {link for parent, link in links if not (parent / link).is_file()}


def test_report_has_pages_and_pictures_beside_the_protocols_files():
    run = CliRunner().invoke(main, [*SCORE, "--json", "--report", "out", "--images", "images.zip"])
    assert json.loads(run.stdout)["metrics"]["f_score"] == 1
    assert "Found a picture for 1 of 2 samples" in run.stderr
    assert {"index.html", "samples.html", "global.xml"} < {path.name for path in Path("out").iterdir()}
    assert broken_links("out") == set()
    # Only the picture tells the canvas's size.
    assert 'viewBox="0 0 30 20"' in Path("out/samples/1.html").read_text()


def test_large_report_keeps_the_worst_and_examples_of_every_filter():
    truth = [{"text_id": row, "transcription": "abcd", "oov": False} for row in range(500)]
    answers = dict.fromkeys(range(200, 400), "x") | {499: "ABCD", 498: "abc"}
    Path("t.json").write_text(json.dumps(truth))
    Path("r.json").write_text(
        json.dumps([{"text_id": row, "transcription": answers.get(row, "abcd")} for row in range(500)])
    )
    arguments = [
        "score",
        "oov-cropped-words",
        "--truth",
        "t.json",
        "r.json",
        "--report",
        "out",
        "--report-samples",
        "80",
    ]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    kept = {int(path.stem) for path in Path("out/samples").iterdir()}
    assert len(kept) == 80
    assert {*range(200, 230), 0, 498, 499} < kept
    assert "shows 80 of 500 words" in Path("out/samples.html").read_text()
    assert broken_links("out") == set()


def test_images_without_a_report_are_refused():
    assert "add --report" in CliRunner().invoke(main, [*SCORE, "--images", "images.zip"]).stderr


def test_scoring_alone_imports_no_report_code():
    program = "import sys; from portal.cli import main; main(standalone_mode=False); sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, *SCORE], capture_output=True).returncode == 0
