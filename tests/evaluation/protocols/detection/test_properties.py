"""Random data sets, on a coarse grid so that scores, IoUs and areas often tie, score as in pycocotools."""

import copy
import json

import numpy as np
import pytest
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from evaluation.protocols.detection import matching
from tests.evaluation.protocols.detection.files import PROTOCOL, results
from tests.evaluation.running import evaluate

KEYS = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "ar1", "ar10", "ar100")
WIDTH, HEIGHT = 160, 140
IMAGES, CATEGORIES = (30, 4, 100, 7), (3, 0, 11)


def invented(seed):
    random = np.random.default_rng(seed)

    def entry(box, image, category):
        x, y, width, height = box
        parts = [[x, y, x + width, y, x + width, y + height, x + width / 3, y + height], [x, y, x + 9, y - 9, x + 9, y]]
        return {"image_id": image, "category_id": category, "bbox": box, "segmentation": parts[: random.integers(1, 3)]}

    annotations, detections = [], []
    for number in range(39):
        box = [*(random.integers(3, size=2) * 8).tolist(), *[int(random.choice([16, 32, 40, 88, 96, 112]))] * 2]
        owners = int(random.choice(IMAGES[:3])), int(random.choice(CATEGORIES[:2]))
        area = box[2] * box[3] * random.choice([1, 1, 0.7])
        annotations.append(entry(box, *owners) | {"id": number, "area": area, "iscrowd": int(random.random() < 0.1)})
        for _ in range(random.integers(6)):
            moved = (box + random.integers(-1, 2, 4) * random.choice([0, 0.1, 4, 8])).tolist()
            stray = int(random.choice(IMAGES)), int(random.choice(CATEGORIES))
            detections.append(entry(moved, *(stray if random.random() < 0.2 else owners)))
    for detection in detections:
        detection["score"] = int(random.integers(6)) / 5
        runs = mask.merge(mask.frPyObjects(detection["segmentation"], HEIGHT, WIDTH))
        detection["segmentation"] = runs | {"counts": runs["counts"].decode()}
        # Files hold boxes and masks, or the one or the other.
        if seed % 3:
            del detection["bbox" if seed % 3 == 1 else "segmentation"]
    dataset = {
        "images": [{"id": image, "width": WIDTH, "height": HEIGHT} for image in IMAGES],
        "categories": [{"id": category, "name": f"class {category}"} for category in CATEGORIES],
        "annotations": annotations,
    }
    return dataset, detections


def reference(dataset, detections, shape, most, images):
    truth = COCO()
    truth.dataset = copy.deepcopy(dataset)
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(detections)), {"box": "bbox", "mask": "segm"}[shape])
    evaluation.params.maxDets, evaluation.params.imgIds = [1, 10, most], images
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    by_class = zip(sorted(CATEGORIES), evaluation.eval["precision"][..., 0, -1].mean(axis=(0, 1)), strict=True)
    by_class = {f"ap_by_class.class {category}": score for category, score in by_class if score >= 0}
    # Its summary has `ap` only for 100 detections.
    scores = dict(zip(KEYS, evaluation.stats, strict=False)) | {"ap": np.mean(list(by_class.values()))}
    return {key: score for key, score in scores.items() if score >= 0} | by_class


@pytest.mark.parametrize("shape", ["box", "mask"])
@pytest.mark.parametrize("seed", range(12))
def test_every_figure_equals_that_of_pycocotools(seed, shape, monkeypatch):
    monkeypatch.setattr(matching, "PAIRS_A_BLOCK", 100)
    (dataset, detections), most = invented(seed), 12 if seed % 2 else 100
    splits = {"all": sorted(IMAGES), "part": [7, 30, 100]}
    subsets = {name: np.isin(splits["all"], images) for name, images in splits.items()}
    files = {"truth.json": json.dumps(dataset)}, results(*detections)
    measures = evaluate(PROTOCOL, *files, subsets=subsets, shape=shape, max_detections=most).measures
    for name, images in splits.items():
        expected = reference(dataset, detections, shape, most, images)
        assert measures[name].flattened() == pytest.approx(expected, abs=1e-12)
