"""What holds for every protocol that has a generator. A new one is found here without being named."""

import io
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from lxml import html
from PIL import Image

from benchmarks.workloads import DECLARED, TINY
from evaluation import pipeline, statistics
from evaluation.families import generator_class, starter
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.packing import pack, unpack
from evaluation.registry import load_protocol, protocol_class, protocol_names
from tests.evaluation.generators import VARIANTS
from tests.evaluation.reports.reading import every_page, report_on
from tests.evaluation.running import evaluate, metrics, written

SAMPLES = 60
HOSTILE = "<img src=x onerror=alert(1)>&amp;{{7*7}}"

each_variant = pytest.mark.parametrize("key", VARIANTS)


@cache
def generated(key):
    """The protocol, its synthetic files, and their truth as a worker keeps it."""
    generator = VARIANTS[key].generator(seed=1)
    data = generator.dataset(SAMPLES)
    with written(data.truth) as sources:
        truth, warnings = pipeline.read_truth(generator.protocol, sources)
    assert warnings == []

    def find_file(name):
        return InputFile(name, len(data.truth[name]), lambda: data.truth[name])

    return generator.protocol, data, unpack(pack(truth), generator.protocol.truth_type, find_file)


def scored(key, files, subsets=None):
    protocol, _, truth = generated(key)
    with written(files) as sources:
        return pipeline.evaluate(protocol, truth, sources, subsets)


def test_every_built_in_protocol_with_rules_of_its_own_has_a_generator_and_a_starter():
    for name in protocol_names():
        declared = protocol_class(name)
        if declared.__module__.startswith("evaluation.protocols.") and ".outside." not in declared.__module__:
            assert generator_class(declared), name
            assert name in [task["protocol"] for task in starter(declared)["tasks"]]


@each_variant
def test_the_truth_has_the_samples_that_were_asked_for(key):
    assert sorted(generated(key)[2].samples) == sorted(VARIANTS[key].generator(seed=1).names(SAMPLES))


@each_variant
def test_a_seed_gives_the_same_data_again_and_each_sample_a_picture(key):
    first, again, other = (VARIANTS[key].generator(seed).dataset(6, pictures=True) for seed in (1, 1, 2))
    assert first == again != other
    if first.pictures:
        assert SampleIndex(VARIANTS[key].generator().names(6)).find(list(first.pictures)).tolist() == list(range(6))
        assert all(min(Image.open(io.BytesIO(content)).size) > 20 for content in first.pictures.values())


@each_variant
def test_better_methods_score_better_and_none_is_warned(key):
    protocol, data, _ = generated(key)
    [ranked] = [metric for metric in protocol.metrics if metric.key == protocol.rankings[0].metric]
    results = [scored(key, files) for files in data.results.values()]
    sign = 1 if ranked.higher_is_better else -1
    merits = [sign * result.measures[pipeline.ALL_SAMPLES].metrics[ranked.key] for result in results]
    assert merits[0] > merits[len(merits) // 2] > merits[-1]
    assert [warning for result in results for warning in result.warnings] == []


@each_variant
def test_the_sample_file_passes_the_check_and_is_scored_without_a_warning(key):
    protocol, _, truth = generated(key)
    files = protocol.sample_files_for(truth)
    with written(files) as sources:
        assert pipeline.read_submission(protocol, sources, None)[1] == []
    assert scored(key, files).warnings == []
    assert files == protocol.sample_files_for(truth)


@each_variant
def test_a_split_scores_as_its_samples_would_alone(key):
    variant = VARIANTS[key]
    generator = variant.generator()
    names, truths = generator.names(SAMPLES), generator.truths(SAMPLES)
    answers = generator.answers(truths, generator.methods[1])

    def files(part):
        truth = generator.truth_files(dict(zip(names[part], truths[part], strict=True)))
        return truth, generator.result_files(dict(zip(names[part], answers[part], strict=True)))

    truth_files, result_files = files(slice(None))
    with written(truth_files) as sources:
        chosen = np.isin(pipeline.read_truth(generator.protocol, sources)[0].samples, names[::2])
    split = evaluate(variant.protocol, truth_files, result_files, subsets={"half": chosen}, **variant.options)
    alone = metrics(variant.protocol, *files(slice(None, None, 2)), **variant.options)
    ranked = generator.protocol.rankings[0].metric
    assert split.measures["half"].metrics[ranked] == pytest.approx(alone[ranked])


@each_variant
def test_the_ranked_score_lies_in_its_interval(key):
    protocol, data, truth = generated(key)
    result, ranked = scored(key, list(data.results.values())[-2]), protocol.rankings[0].metric
    tallies = unpack(pack(result.scored), protocol.scored_type).tallies
    low, high = statistics.interval(statistics.replicates(protocol, truth, tallies, np.ones(SAMPLES, bool))[ranked])
    assert low < result.measures[pipeline.ALL_SAMPLES].metrics[ranked] < high


@each_variant
def test_every_result_page_is_drawn_and_keeps_a_hostile_name_as_text(key):
    variant = VARIANTS[key]
    data = variant.generator().dataset([HOSTILE, *(f"img_{number}" for number in range(1, 12))])
    for files in (list(data.results.values())[place] for place in (0, -1)):
        report = report_on(variant.protocol, data.truth, files, **variant.options)
        pages = [html.fromstring(str(page)) for page in every_page(report)]
        assert [element for page in pages for element in page.xpath("//script | //*[@onerror]")] == []
        assert any(HOSTILE in page.text_content() for page in pages)


@pytest.mark.parametrize("workload", [each.at(TINY, 0) for each in DECLARED], ids=str)
def test_each_benchmark_is_scored_at_its_smallest_size(workload):
    assert metrics(workload.protocol, *workload.contents(), **workload.declared.options)


def test_a_protocol_that_extends_another_gets_its_sample_file_but_not_its_demo_task():
    parent = load_protocol("classification", {"label_column": "kind"})

    class Extended(type(parent)):
        pass

    assert Extended(parent.options, parent.limits).sample_files(["a"])["labels.csv"].startswith(b"id,kind\na,")
    assert generator_class(Extended) is None


def test_loading_the_protocols_imports_no_generator():
    code = "import sys, evaluation.registry as r; list(map(r.protocol_class, r.protocol_names())); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if "synthetic" in name] == []
