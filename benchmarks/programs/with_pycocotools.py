"""Scores the boxes of an `object-detection` submission with pycocotools. Usage: TRUTH SUBMISSION."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

KEYS = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "ar1", "ar10", "ar100")


def print_scores(dataset_type: Any, evaluation_type: Any) -> None:
    with redirect_stdout(sys.stderr):
        truth = dataset_type(sys.argv[1])
        evaluation = evaluation_type(truth, truth.loadRes(sys.argv[2]), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    print(json.dumps({key: score for key, score in zip(KEYS, evaluation.stats, strict=False) if score >= 0}))


if __name__ == "__main__":
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    print_scores(COCO, COCOeval)
