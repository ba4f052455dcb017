"""Prints the scores of the summed confusion matrices of label maps. Usage: TRUTH.zip RESULTS.zip."""

import json
import sys
from zipfile import ZipFile

import numpy as np
from PIL import Image
from sklearn.metrics import confusion_matrix

CLASSES = range(5)


def pixels(archive: ZipFile, name: str) -> np.ndarray:
    with Image.open(archive.open(name)) as image:
        return np.asarray(image).ravel()


def main(truth_path: str, results_path: str) -> None:
    with ZipFile(truth_path) as truth, ZipFile(results_path) as results:
        matrix = sum(
            confusion_matrix(pixels(truth, name), pixels(results, name.replace("_gt", "")), labels=CLASSES)
            for name in truth.namelist()
        )
    right, true, given = np.diagonal(matrix), np.sum(matrix, axis=1), np.sum(matrix, axis=0)
    scores = {
        "mean_iou": np.mean(right / (true + given - right), where=true > 0),
        "mean_f1": np.mean(2 * right / (true + given), where=true > 0),
        "pixel_accuracy": 100 * right.sum() / true.sum(),
    }
    print(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
