"""Cropped words, by a scorer that misbehaves as the name of the uploaded file tells it to."""

import os
import time
from pathlib import Path

from evaluation.protocols.oov.cropped_words import CroppedWords


class UnrulyWords(CroppedWords):
    version = int(os.environ.get("UNRULY_VERSION", 1))

    def compute(self, totals):
        return {key: value / self.version for key, value in super().compute(totals).items()}

    def read_submission(self, files, truth, findings):
        order = files[0].stem
        gate = Path(os.environ["UNRULY_GATES"], order)
        if gate.is_dir():
            (gate / f"scorer-{os.getpid()}").touch()
        if order.startswith("raise"):
            raise RuntimeError("The scorer has a bug.\x00")
        if order.startswith("eat"):
            self.ballast = b"x" * 900_000_000
        while gate.is_dir() and not (gate / "open").exists():
            time.sleep(0.02)
        return super().read_submission(files, truth, findings)
