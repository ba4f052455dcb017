"""Prints the means of doxapy's scores. Usage: TRUTH.zip RESULTS.zip."""

import json
import sys
from statistics import fmean
from zipfile import ZipFile

import doxapy
import numpy as np
from PIL import Image

# It computes DRD too, but version 0.9.2 does not give the DIBCO tool's figure.
KEYS = {"f_measure": "fm", "psnr": "psnr"}


def pixels(archive: ZipFile, name: str) -> np.ndarray:
    with Image.open(archive.open(name)) as image:
        return np.asarray(image if image.mode == "L" else image.convert("L"))


def main(truth_path: str, results_path: str) -> None:
    with ZipFile(truth_path) as truth, ZipFile(results_path) as results:
        pages = [
            doxapy.calculate_performance(pixels(truth, name), pixels(results, name.replace("_gt", "")))
            for name in truth.namelist()
        ]
    print(json.dumps({ours: fmean(page[theirs] for page in pages) for ours, theirs in KEYS.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
