"""Page layout and other object detection, scored as COCO is."""
