"""Cases for what comes out of the sandbox: a scorer's output, and a container image's settings."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.fuzz.cases import Case
from evaluation.protocol import ScorerFault
from evaluation.protocols.outside.output import Output, scalars
from evaluation.registry import load_protocol
from evaluation.sandbox.container_archives import PLATFORM, _container, _settings
from tests.evaluation.scenes import zipped

SCORES = b'{"metrics": {"a": 0.5, "b": {"c": "1"}}, "samples": [{"id": 1, "a": true}], "errors": [{"message": ""}]}'
METHOD = b'{"calculated": true, "Message": "", "method": {"a": 0.5}, "per_sample": {"1": {"a": 1}}}'
OUTPUTS = (
    ("script", "scores.json", SCORES),
    ("codabench-program", "scores.json", b'{"a": 0.5, "b": true, "samples": {"1": 2}}'),
    ("codabench-program", "scores.txt", b"a:0.5\nb: 1e-3\n2020: yes\nsamples: [{id: 1, a: 2}]\n"),
    ("rrc-script", "method.json", METHOD),
    ("rrc-script", "1.json", b'{"a": 1, "evaluationParams": {"b": 2}, "points": [[1, 2]]}'),
)
IMAGE_SETTINGS = {"User": "a:b", "Env": ["A=1"], "Entrypoint": ["/a"], "Cmd": ["b"], "WorkingDir": "/etc/../a"}
PASSWD = b"root:x:0:0::/root:/bin/sh\na:x:1000:1000::/etc:/bin/sh\n"


def sandbox_cases(folder: Path) -> Iterator[Case]:
    for name, file, seed in OUTPUTS:
        options = {"columns": ["a:A:higher"]} | ({"computed": ["m:avg:a:b"]} if name == "codabench-program" else {})
        yield Case("scorer's output", seed, partial(_try_output, load_protocol(name, options), folder, file))
    system, architecture = PLATFORM.split("/")
    config = json.dumps({"os": system, "architecture": architecture, "config": IMAGE_SETTINGS}).encode()
    yield Case("container image", config, lambda content: _try_image(folder, content, PASSWD))
    yield Case("container image", PASSWD, partial(_try_image, folder, config))


def _try_output(scorer: Any, parent: Path, name: str, content: bytes) -> None:
    with TemporaryDirectory(dir=parent) as folder, suppress(ScorerFault):
        Path(folder, name).write_bytes(content)
        Path(folder, "results.zip").write_bytes(zipped({"method.json": METHOD, name: content}))
        try:
            document = scorer.read_scores(Path(folder), {"gt_img_1.txt": b""})
        except (ValueError, RecursionError):
            return
        output = Output(document, scorer.options.metrics_at, scorer.options.samples_at, b"")
        output.errors("errors"), output.total("a"), output.totals()
        for row in output.rows().values():
            list(scalars(row))


def _try_image(parent: Path, config: bytes, passwd: bytes) -> None:
    with TemporaryDirectory(dir=parent) as folder:
        root = Path(folder)
        (root / "etc").mkdir()
        (root / "etc/passwd").write_bytes(passwd)
        (root / "config.json").write_bytes(config)
        _container(root, _settings("image.tar", root / "config.json"))
