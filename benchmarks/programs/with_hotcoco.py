"""Scores the boxes of an `object-detection` submission with hotcoco. Usage: TRUTH SUBMISSION."""

from hotcoco import COCO, COCOeval

from benchmarks.programs.with_pycocotools import print_scores

if __name__ == "__main__":
    print_scores(COCO, COCOeval)
