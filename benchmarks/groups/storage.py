"""The room that a full-size entry takes: its upload and its stored result."""

import click

from benchmarks.report import Report
from benchmarks.stage import EMBEDDED, staged
from benchmarks.workloads import BOXES, CRISP, CROPPED_WORDS, CVSI, END_TO_END, FULL, files_in, generate

TASKS = {"full": END_TO_END, "cropped": CROPPED_WORDS, "crisp": CRISP, "cvsi": CVSI, "boxes": BOXES}


def run(report: Report, seed: int) -> None:
    workloads = {task: workload.at(FULL, seed) for task, workload in TASKS.items()}
    generate(workloads.values())
    click.echo(
        "\n### Storage\n\n| Entry | Upload | Stored, with its result | An identical one | A discarded rescoring |"
    )
    click.echo("|---|--:|--:|--:|--:|")
    with staged(EMBEDDED) as stage:
        stage.add_tasks(workloads)
        for task, workload in workloads.items():
            files = files_in(workload.files()[1])
            sizes = [
                sum(path.stat().st_size for path in files),
                *stage.call("sizes.growth", task, list(map(str, files))),
            ]
            click.echo(f"| {workload} | {' | '.join(f'{size / 1e6:.1f} MB' for size in sizes)} |")
