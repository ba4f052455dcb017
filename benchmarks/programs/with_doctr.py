"""Scores an `oov-end-to-end` submission with docTR's OCRMetric, and prints its counts. Usage: TRUTH SUBMISSION."""

import json
import runpy
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np


def main(truth_path: str, submission_path: str) -> None:
    # Importing the package would load PyTorch, which is no part of its scoring.
    metrics = runpy.run_path(str(distribution("python-doctr").locate_file("doctr/utils/metrics.py")))
    metric = metrics["OCRMetric"](use_polygons=True)
    truth, submission = (json.loads(Path(path).read_bytes()) for path in (truth_path, submission_path))
    detected = {str(image["image_id"]): image["text"] for image in submission}
    for image in truth:
        words, detections = image["text"], detected.get(str(image["image_id"]), [])
        metric.update(_outlines(words), _outlines(detections), _texts(words), _texts(detections))
    print(json.dumps({"correct": metric.raw_matches, "words": metric.num_gts, "detections": metric.num_preds}))


def _outlines(words: list[dict[str, Any]]) -> np.ndarray:
    return np.array([word["vertices"] for word in words])


def _texts(words: list[dict[str, Any]]) -> list[str]:
    return [word["transcription"] for word in words]


if __name__ == "__main__":
    main(*sys.argv[1:])
