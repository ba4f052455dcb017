"""From COCO's files to objects that are checked against the task's images and categories."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import Findings, first_few, quoted
from evaluation.formats import coco
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import names_of
from evaluation.formats.json_objects import read_json
from evaluation.formats.names import UNKNOWN, require_distinct
from evaluation.formats.rows import report_rows
from evaluation.geometry.pixels import require_pixels
from evaluation.image_names import locate_samples
from evaluation.limits import Limits
from evaluation.protocol import Truth

# If this many boxes all have a width over their x and a height over their y, they are probably two corners.
FEWEST_SUSPECT_BOXES = 20
# They surely are if over this share of them would pass the edge of their image by this share of its size.
OVERHANG = 0.1


class Objects(Struct):
    """True or detected. A box is x, y, width and height. `masks` is empty where boxes are scored."""

    images: Ints
    classes: Ints
    boxes: Floats
    areas: Floats
    masks: list[str]
    scores: Floats


class DetectionTruth(Truth, kw_only=True):
    """The samples are the images' ids, in the order in which COCO settles equal scores.

    `has_id_0` marks the object that pycocotools never finds, since it writes 0 for "no match".
    """

    image_names: list[str]
    image_sizes: Ints
    category_ids: list[str]
    class_names: list[str]
    objects: Objects
    crowds: Bools
    has_id_0: Bools

    def sample_names(self) -> list[str]:
        """An entry may have named a dropped image by its file."""
        return [*self.samples, *filter(None, self.image_names)]


def read_truth(files: Sequence[InputFile], with_masks: bool, limits: Limits, findings: Findings) -> DetectionTruth:
    file = files[0].name
    if len(files) > 1:
        findings.refuse(files[1].name, "", f"found a second file beside {quoted(file)}; expected one COCO data set")
    dataset = read_json(files[0], coco.Dataset, findings)
    ids, category_ids = (names_of([each.id for each in listed]) for listed in (dataset.images, dataset.categories))
    require_distinct(ids, lambda row: (file, f"images[{row}]"), findings)
    require_distinct(category_ids, lambda row: (file, f"categories[{row}]"), findings)
    crowds = np.array([each.iscrowd for each in dataset.annotations], bool)
    if crowds.all():
        findings.refuse(file, "annotations", "found no object to detect; expected at least one that is no crowd")
    order = sorted(range(len(ids)), key=lambda row: (isinstance(dataset.images[row].id, str), dataset.images[row].id))
    samples, images = [ids[row] for row in order], [dataset.images[row] for row in order]
    sizes = np.array([(image.width, image.height) for image in images], np.int64).reshape(-1, 2)
    if with_masks and not sizes.all():
        findings.problem(file, f"images[{order[sizes.all(axis=1).argmin()]}]", 'masks need its "width" and "height"')

    listed = coco.list_annotations(dataset, file)
    owners = _look_up(listed.images, samples, "images", findings)
    classes = _look_up(listed.categories, category_ids, "categories", findings)
    if with_masks:
        bare = np.flatnonzero([bytes(each) in (b"", b"[]", b"null") for each in listed.segmentations])
        report_rows(bare, listed.place, lambda _: 'has no "segmentation"; this task scores masks', findings)
    findings.refuse_if_any()
    objects = _objects(listed, owners, classes, sizes, with_masks, limits, findings)
    stated_areas = np.array([each.area for each in dataset.annotations])
    objects.areas = np.where(np.isnan(stated_areas), objects.areas, stated_areas)
    names = names_of([each.name for each in dataset.categories])
    uses = Counter(names)
    return DetectionTruth(
        samples=samples,
        image_names=names_of([image.file_name for image in images]),
        image_sizes=sizes,
        category_ids=category_ids,
        class_names=[
            name if name and uses[name] == 1 else f"{name} ({code})".strip()
            for name, code in zip(names, category_ids, strict=True)
        ],
        objects=objects,
        crowds=crowds,
        has_id_0=_check_annotation_ids(dataset.annotations, findings),
    )


def read_submission(
    files: Sequence[InputFile], truth: DetectionTruth | None, with_masks: bool, limits: Limits, findings: Findings
) -> Objects:
    """Detections on dropped images are kept, with image numbers from `len(truth.samples)` on."""
    listed = coco.read_detections(files, findings)
    images, classes = listed.images.codes, listed.categories.codes
    if truth:
        images = locate_samples(truth, listed.images.names, listed.images.place, findings)[images]
        # The list of categories is public. Whether an annotation uses one is not, and is never asked.
        classes = _look_up(listed.categories, truth.category_ids, "categories", findings)
    findings.refuse_if_any()
    counts, limit = np.bincount(images), limits.detections_per_image
    if counts.max() > limit:
        message = f"found {counts.max():,} detections in this image; the limit is {limit:,}"
        findings.refuse(*listed.place(int((images == counts.argmax()).argmax())), message)
    sizes = truth.image_sizes if truth else np.zeros((0, 2), np.int64)
    return _objects(listed, images, classes, sizes, with_masks, limits, findings)


def _check_annotation_ids(annotations: Sequence[coco.Annotation], findings: Findings) -> Bools:
    """Marks the id 0, unless ids repeat: pycocotools then scores other objects than the file has."""
    ids, advice = names_of([each.id for each in annotations]), "Number the annotations from 1"
    if repeated := [name for name, uses in Counter(ids).items() if name and uses > 1]:
        findings.warn(
            f"Annotations share the ids {first_few(repeated)}. {advice}, or pycocotools will score otherwise."
        )
        return np.zeros(len(ids), bool)
    if "0" in ids:
        findings.warn(f"No method can find the annotation with the id 0, as in pycocotools. {advice} to avoid that.")
    return np.array([name == "0" for name in ids])


def _look_up(column: coco.IdColumn, known: Sequence[str], kind: str, findings: Findings) -> Ints:
    positions = {name: position for position, name in enumerate(known)}
    found = np.array([positions.get(name, UNKNOWN) for name in column.names])

    def message(code: int) -> str:
        return f"{quoted(column.names[code])} is not an id of this task's {kind}; expected {first_few(known, 12)}"

    report_rows(np.flatnonzero(found == UNKNOWN), column.place, message, findings)
    return found[column.codes]


def _objects(
    listed: coco.Listed, images: Ints, classes: Ints, sizes: Ints, with_masks: bool, limits: Limits, findings: Findings
) -> Objects:
    boxes, masks = listed.boxes, list[str]()
    areas = boxes[:, 2] * boxes[:, 3]
    has_box = ~np.isnan(areas)
    if has_box.all():
        _check_boxes(listed, images, sizes, findings)
    if with_masks or not has_box.all():
        from evaluation.formats.coco_masks import read_masks  # Boxes alone need no native code.

        masks, around, mask_areas = read_masks(listed, _sizes_of(images, sizes), limits, findings)
        boxes = around if with_masks else np.where(has_box[:, None], boxes, around)
        # pycocotools sizes a detection by its box if the file has boxes, even where it scores masks.
        areas = areas if has_box.all() else mask_areas
    return Objects(images, classes, boxes, areas, masks if with_masks else [], listed.scores)


def _sizes_of(images: Ints, sizes: Ints) -> Ints:
    """Zeros for an image that the truth does not have."""
    return np.vstack([sizes, (0, 0)])[np.minimum(images, len(sizes))]


def _check_boxes(listed: coco.Listed, images: Ints, sizes: Ints, findings: Findings) -> None:
    boxes = listed.boxes
    require_pixels(boxes, listed.place(0), findings)
    if len(boxes) >= FEWEST_SUSPECT_BOXES and (boxes[:, 2:] > boxes[:, :2]).all():
        pages = _sizes_of(images, sizes)
        # Large boxes near the top left corner look the same, but they end on their pages.
        is_off_page = ((pages > 0) & (boxes[:, :2] + boxes[:, 2:] > (1 + OVERHANG) * pages)).any(axis=1)
        if is_off_page.mean() > OVERHANG:
            found = "every box looks like [left, top, right, bottom], and this one would end far off its image"
            findings.problem(*listed.place(int(is_off_page.argmax())), f"{found}; expected [x, y, width, height]")
        findings.warn(
            "Every box looks like [left, top, right, bottom]. They are read as [x, y, width, height], as COCO has it."
        )
