"""`rubric score` at full size, on inputs of unusual shapes."""

from benchmarks import offline
from benchmarks.inputs.scene_text import SHAPES
from benchmarks.report import Report, beside
from benchmarks.workloads import BOXES, CRISP, CROPPED_WORDS, CVSI, END_TO_END, FULL, MASKS, Workload, generate


def _scene(workload: Workload, name: str) -> tuple[Workload, Workload]:
    return workload, workload.shaped(name, SHAPES[name].options, shape=SHAPES[name])


# Each beside the typical input of its size.
PAIRS = (
    *(_scene(END_TO_END, name) for name in SHAPES if name != "typical"),
    *(_scene(CROPPED_WORDS, name) for name in ("equal-words", "non-ascii")),
    (CRISP, CRISP.shaped("decimal commas", european=True)),
    (CVSI, CVSI.shaped("triplets", {"task": "1"}, triplets=True)),
    (BOXES, BOXES.shaped("sparse", per_image=2)),
    (BOXES, BOXES.shaped("crowded, with one box over each page", per_image=5_000, whole_page=True)),
    (MASKS, MASKS.shaped("noisy", noise=0.004)),
)


def run(report: Report, seed: int) -> None:
    pairs = [(typical.at(FULL, seed), unusual.at(FULL, seed)) for typical, unusual in PAIRS]
    generate({workload for pair in pairs for workload in pair})
    report.table("`rubric score` on other shapes")
    for typical, unusual in pairs:
        with report.guarding(str(unusual)) as name:
            figure = offline.rubric_score(unusual)
            report.row(name, figure, baseline=beside(figure, "typical", offline.rubric_score(typical)))
