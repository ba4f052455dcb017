"""Cases for what is read outside scoring: old leaderboards, bundles, pages, programs and their inputs.

Django must be set up before this is imported.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml
from django.core.management import call_command

from benchmarks.fuzz.cases import Case, written
from competitions.catalog.formatting import render_markdown
from competitions.catalog.models import Competition
from competitions.organizing.bundles.manifest import MANIFEST_NAME
from competitions.organizing.bundles.opening import open_any_bundle
from competitions.organizing.history.index import Index
from evaluation.findings import Findings
from evaluation.formats.files import Source
from evaluation.limits import Limits
from evaluation.programs.inspection import inspect_program
from evaluation.programs.metadata import UnknownImage, without_metadata
from evaluation.programs.requirements import read_requirements
from evaluation.protocol import Ingestion, Invocation
from evaluation.protocols.transcription.reading import read_equivalences
from tests.competitions.cast import make_cast
from tests.competitions.organizing.codabench import writing
from tests.competitions.organizing.codabench.test_translating import VERSION_1
from tests.evaluation.programs.test_inspection import elf, pe
from tests.evaluation.programs.test_metadata import LABELLED
from tests.evaluation.programs.test_other_inputs import ink, pdf
from tests.evaluation.scenes import zipped

LEADERBOARDS = (
    b"team,method,date,Balanced CRW (%),oov_crw,paper,anonymous\nA,One,2019-03-25,85.3,80%,https://example.org,no\n",
    b"Team;Model;Year;score.balanced_crw;status;encoding;task;phase\nA;B;25.03.2019 10:00 +02;0,5;scored;gbk;words;\n",
)
PAGES = {
    "pages/overview.html": (
        rb'<h1>Overview</h1><p><b>A</b> \(a_1\) <a href="a b">c</a><img src="../logo.png" alt="L"></p><ol start="2">'
        rb'<li>x</li></ol><table><tr><td colspan="2">$y$</td></tr></table><img src="data:image/png;base64,AA==">'
    ),
    "pages/data.md": b"# Data\n\n![L](../logo.png) <br> $$a_1$$ `b`\n\n| a |\n|---|\n| 1 |\n",
}
MATHEMATICS = rb"[b](c) ![d](figures/e) $\frac{a_1}{\sqrt[3]{b}}$ $$\begin{matrix} 1 & \left(x\right)\end{matrix}$$"
REQUIREMENTS = b'numpy[a]>=2.1,<3 ; python_version < "3.13" \\\n  --hash=sha256:ab12  # why\nlxml==5.*\n'
PROGRAMS = (
    b"#!/usr/bin/env -S python3 -u\nprint(1)\n",
    elf(),
    pe(),
    zipped({"a/run.py": "#!/usr/bin/python3\n", "a/requirements.txt": "# none\n"}),
)


def other_cases(folder: Path) -> Iterator[Case]:
    call_command("migrate", verbosity=0)
    competition = make_cast().competition
    for table in LEADERBOARDS:
        yield Case("old leaderboard", table, partial(_try_leaderboard, competition, folder))
    for described in (yaml.safe_dump(writing.version_2(), default_flow_style=None), VERSION_1):
        yield Case("Codabench manifest", described.encode(), partial(_try_codabench, folder, "competition.yaml"))
    for name, page in PAGES.items():
        yield Case("Codabench page", page, partial(_try_codabench, folder, name))
    with open_any_bundle(writing.written(folder)) as opened:
        manifest = opened.bundle.file(MANIFEST_NAME).read()
    yield Case("bundle manifest", manifest, partial(_try_bundle, folder))
    yield Case("Markdown", MATHEMATICS, lambda content: render_markdown(content.decode(errors="replace")))
    yield Case("equivalences", "from,to\nſ,s\n".encode(), partial(_try_equivalences, folder))
    yield Case("requirements.txt", REQUIREMENTS, lambda content: read_requirements(content.decode(errors="replace")))
    yield Case("program metadata", b"command: python3 $program/a.py $input\nb: 1\n", partial(_try_metadata, folder))
    for program in PROGRAMS:
        yield Case("program", program, partial(_try_program, folder))
    for image in (*LABELLED.values(), ink(), pdf()):
        yield Case("closed input", image, _try_closed_input)


def _try_leaderboard(competition: Competition, folder: Path, content: bytes) -> None:
    Index(written("index.csv", content, folder), Findings()).read(competition, None, "", "keep")


def _try_codabench(folder: Path, name: str, content: bytes) -> None:
    with open_any_bundle(writing.written(folder, files={name: content})):
        pass


def _try_bundle(folder: Path, content: bytes) -> None:
    with open_any_bundle(_zip_around(MANIFEST_NAME, content, folder).path):
        pass


def _try_equivalences(folder: Path, content: bytes) -> None:
    read_equivalences(written("equivalences", content, folder).path, "", Findings())


def _try_metadata(folder: Path, content: bytes) -> None:
    inspect_program(_zip_around("metadata", content, folder), [], Limits(), ingestion=Ingestion("", "", False))


def _try_program(folder: Path, content: bytes) -> None:
    name = "entry.zip" if content.startswith(b"PK") else "run"
    inspect_program(written(name, content, folder), [Invocation("run", ())], Limits(), wine32=False)


def _try_closed_input(content: bytes) -> None:
    with suppress(UnknownImage):
        without_metadata(content)


def _zip_around(name: str, content: bytes, folder: Path) -> Source:
    return written("upload.zip", zipped({name: content}), folder)
