"""The matching rules, written plainly for one image."""

from shapely import Polygon


def polygon(vertices):
    shape = Polygon(vertices)
    return shape if shape.is_valid else shape.convex_hull


def iou(first, second):
    first, second = polygon(first["vertices"]), polygon(second["vertices"])
    if first.area < 1e-9 or second.area < 1e-9:
        return 0
    shared = first.intersection(second).area
    return round(shared / (first.area + second.area - shared), 9)


def is_excused(detection, dont_care):
    own = polygon(detection["vertices"])
    others = [polygon(word["vertices"]) for word in dont_care]
    return own.area > 1e-9 and any(round(own.intersection(other).area / own.area, 9) > 0.5 for other in others)


def count(words, detections, matching):
    """The words that were read correctly, and the number of false positives."""
    dont_care = [word for word in words if word["transcription"] == "###"]
    scored = [word for word in words if word["transcription"] != "###"]
    ordered = sorted(detections, key=lambda detection: -detection["confidence"])
    return (text_first if matching == "text-first" else geometry_first)(scored, dont_care, ordered)


def text_first(free, dont_care, detections):
    correct, false_positives = [], 0
    for detection in detections:
        alike = [word for word in free if word["transcription"] == detection["transcription"]]
        best = max(alike, key=lambda word: iou(word, detection), default=None)
        if best and iou(best, detection) > 0.5:
            free.remove(best)
            correct.append(best)
        elif not is_excused(detection, dont_care):
            false_positives += 1
    return correct, false_positives


def geometry_first(words, dont_care, detections):
    free = [detection for detection in detections if not is_excused(detection, dont_care)]
    counted, correct = len(free), []
    for word in words:
        taken = next((detection for detection in free if iou(word, detection) > 0.5), None)
        if taken:
            free.remove(taken)
            if taken["transcription"] == word["transcription"]:
                correct.append(word)
    return correct, counted - len(correct)
