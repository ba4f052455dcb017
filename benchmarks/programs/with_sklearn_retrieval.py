"""Prints the mAP and top-1 of vectors under cosine distance. Usage: TRUTH.csv VECTORS.csv."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import pairwise_distances_chunked

BAND_MEGABYTES = 128


def main(truth_path: str, vectors_path: str) -> None:
    with Path(truth_path).open(newline="", encoding="utf-8") as truth:
        writers = {row["filename"]: row["writer"] for row in csv.DictReader(truth)}
    with Path(vectors_path).open(encoding="utf-8") as lines:
        names, _, numbers = zip(*(line.partition(",") for line in lines), strict=True)
    vectors = np.loadtxt(numbers, delimiter=",")
    _, classes = np.unique([writers[name] for name in names], return_inverse=True)

    precisions, firsts = [], []
    bands = pairwise_distances_chunked(vectors, metric="cosine", working_memory=BAND_MEGABYTES)
    for query, order in enumerate(order for band in bands for order in band.argsort(axis=1)):
        places = np.flatnonzero(classes[order[order != query]] == classes[query]) + 1
        if len(places):
            precisions.append(np.mean(np.arange(1, len(places) + 1) / places))
            firsts.append(places[0] == 1)
    print(json.dumps({"map": np.mean(precisions), "top1": np.mean(firsts)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
