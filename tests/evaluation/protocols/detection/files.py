"""Small files in COCO's format. Images are 200 wide and 100 high."""

import json

from tests.evaluation import running

PROTOCOL = "object-detection"
BOX = [10, 10, 40, 40]
FAR = [100, 50, 40, 40]
SQUARE = [[10, 10, 50, 10, 50, 50, 10, 50]]


def true(bbox=BOX, image=1, category=1, **fields):
    return {"image_id": image, "category_id": category, "bbox": bbox} | fields


def found(bbox=BOX, score=0.9, image=1, category=1, **fields):
    entry = true(bbox, image, category, score=score, **fields)
    return {key: value for key, value in entry.items() if value is not None}


def truth(*annotations, images=None, categories=None):
    images = images or {1: "a.png", 2: "scans/b.png"}
    categories = categories or {1: "Text", 2: "Table", 5: "Stamp"}
    dataset = {
        "images": [{"id": key, "file_name": name, "width": 200, "height": 100} for key, name in images.items()],
        "categories": [{"id": key, "name": name} for key, name in categories.items()],
        "annotations": annotations,
    }
    return {"truth.json": json.dumps(dataset)}


def results(*detections):
    return {"results.json": json.dumps(detections)}


def metrics(truth_files, *detections, **options):
    return running.metrics(PROTOCOL, truth_files, results(*detections), **options)


def refusal(truth_files, *detections, **options):
    return running.refusal(PROTOCOL, truth_files, results(*detections), **options)
