"""The soak's truth and uploads, from a seed: for every protocol that has a generator."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from click.testing import CliRunner

from evaluation.families import generator_class
from evaluation.formats.files import Source
from evaluation.pipeline import read_truth
from evaluation.programs.command_lines import filled
from evaluation.programs.unpacking import write_files
from evaluation.registry import load_protocol, protocol_class, protocol_names
from evaluation.synthetic.generator import DemoTask
from portal.cli import main as rubric
from portal.demo.installing import SHARED_COMPETITION, PlannedTask, planned_tasks
from tests.evaluation.scenes import zipped

SAMPLES = 30


def _all_tasks():
    """The demo's, closed ones included, and one for each protocol that it leaves out."""
    yield from planned_tasks()
    for name in protocol_names():
        if (generator_type := generator_class(protocol_class(name))) and not generator_type.demo_tasks:
            yield PlannedTask(SHARED_COMPETITION, {"slug": name, "protocol": name}, 0, generator_type, DemoTask())


TASKS = {f"task-{position}": task for position, task in enumerate(_all_tasks())}


def task_of(number):
    """The slug of the task that this upload goes to."""
    return list(TASKS)[number % len(TASKS)]


def new_generator(slug):
    task = TASKS[slug]
    protocol = load_protocol(task.fields["protocol"], task.fields.get("options"))
    return task.generator_type(protocol, list(TASKS).index(slug), **task.declared.settings)


@cache
def dataset(slug):
    return new_generator(slug).dataset(SAMPLES, pictures=bool(TASKS[slug].declared.program))


@cache
def upload_file(number):
    """Its name and content. Results are drawn anew for each number, and a program differs by a comment."""
    slug = task_of(number)
    if TASKS[slug].declared.program:
        program = TASKS[slug].program()
        return program.name, program.read_bytes() + b"# Upload %d\n" % number
    generator = new_generator(slug)
    # In the order of `dataset`, so that the same seed gives the same truth.
    names, truths = generator.names(SAMPLES), generator.truths(SAMPLES)
    generator.random = np.random.default_rng([1, number])
    answers = generator.answers(truths, generator.methods[number // len(TASKS) % len(generator.methods)])
    files = generator.result_files(dict(zip(names, answers, strict=True)))
    return files.popitem() if len(files) == 1 else ("results.zip", zipped(files))


def offline_report(number):
    """What `rubric score --json` prints for this upload, or for what its program writes outside the site."""
    slug, (name, content) = task_of(number), upload_file(number)
    fields = TASKS[slug].fields
    options = [
        f"--option={key}={','.join(value) if isinstance(value, list) else value}"
        for key, value in fields.get("options", {}).items()
    ]
    with TemporaryDirectory() as folder:
        truth = write_files(dataset(slug).truth, Path(folder, "truth"))
        sent = write_files({name: content}, Path(folder, "sent")) / name
        results = _output_of(sent, slug, Path(folder)) if TASKS[slug].declared.program else sent
        arguments = ["score", fields["protocol"], *options, f"--truth={truth}", str(results), "--json"]
        return json.loads(CliRunner().invoke(rubric, arguments, catch_exceptions=False).stdout)


def _output_of(program, slug, folder):
    """With no sandbox, and on the pictures under their real names."""
    protocol, data = new_generator(slug).protocol, dataset(slug)
    truth, _ = read_truth(protocol, [Source(name, folder / "truth" / name) for name in data.truth])
    [invocation] = protocol.invocations(truth)
    images, listing, output = write_files(data.pictures, folder / "images"), folder / "images.txt", folder / "output"
    listing.write_text("".join(f"{images / name}\n" for name in data.pictures))
    output.mkdir()
    paths = {"images": images, "list": listing, "output": output, "result": output / invocation.result_name}
    arguments = filled(invocation.arguments, {key: str(path) for key, path in paths.items()})
    subprocess.run([sys.executable, program, *arguments], check=True)
    return output
