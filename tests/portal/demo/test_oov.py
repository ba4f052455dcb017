import json

import pytest

from portal.demo import oov
from tests.evaluation.running import evaluate, metrics


@pytest.mark.parametrize(
    ("generate", "name", "id_key", "measure"),
    [
        (oov.end_to_end, "oov-end-to-end", "image_id", "hmean"),
        (oov.cropped_words, "oov-cropped-words", "text_id", "crw"),
    ],
)
def test_the_two_rankings_have_different_leaders_and_each_sample_has_a_picture(generate, name, id_key, measure):
    demo = generate(seed=5)
    scores = {method.name: metrics(name, demo.truth, method.files) for method in demo.methods}
    leaders = [max(scores, key=lambda method: scores[method][f"{subset}_{measure}"]) for subset in ("balanced", "oov")]
    assert leaders == ["Simulated all-rounder", "Simulated letter reader"]
    assert evaluate(name, demo.truth, demo.sample).warnings == []
    assert list(demo.images) == [f"{entry[id_key]}.jpg" for entry in json.loads(demo.truth["truth.json"])]


def test_a_seed_gives_the_same_data_again():
    assert oov.cropped_words(1) == oov.cropped_words(1) != oov.cropped_words(2)
