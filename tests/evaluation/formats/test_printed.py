import json

import pytest

from evaluation.formats.table import write_table
from tests.evaluation.running import metrics, refusal

TRUTH = {"t.csv": "id,label\na,1\nb,cat"}
PRINTED = [
    *("tensor(1)", "tensor([1])", "tensor(1., grad_fn=<Max>)", "tensor(1, device='cuda:0')", "tensor(True)"),
    *("np.int64(1)", "np.str_('cat')", "numpy.float32(1.0)", "array([1])", "array(['cat'], dtype='<U3')"),
    *("Array(1, dtype=int32)", "tf.Tensor(1, shape=(), dtype=int64)", "<tf.Tensor: shape=(), numpy=1>"),
    *("[1]", "[1.]", "[[1]]", "[0.1 0.9]", "[1, 2]", "['cat']", '["cat"]', "[tensor(1)]", "[True]", "[]"),
    *("b'cat'", 'b"cat"', "(1,)", "('cat',)", "('cat', 0.9)", "{'label': 'cat'}", "{'cat'}", "{}"),
    *("<Kind.CAT: 1>", "<model.Label object at 0x7f>"),
]
MEANT = [
    "[UNK]",
    "(other)",
    "(1)",
    "[0-9]",
    "(0, 10]",
    "[0, 10)",
    "array(s)",
    "tensor",
    "f(1)",
    "[",
    "b'",
    "<unk>",
    "{",
]


def labelled(label):
    return {"a.csv": write_table([("id", "label"), ("a", label), ("b", "cat")])}


@pytest.mark.parametrize("label", PRINTED)
def test_a_printed_object_is_refused_as_an_answer_and_as_truth(label):
    message = f'a.csv, line 2: found "{label}" (a printed Python object); write the value itself'
    assert refusal("classification", TRUTH, labelled(label)).startswith(message)
    assert refusal("classification", labelled(label), TRUTH).startswith(message)


@pytest.mark.parametrize("label", MEANT)
def test_a_label_may_have_brackets(label):
    assert metrics("classification", labelled(label), labelled(label))["accuracy"] == 100


def test_labels_in_single_quotes_are_refused_only_if_all_are():
    assert metrics("classification", labelled("'n'"), labelled("'n'"))["accuracy"] == 100
    assert "a printed Python object" in refusal("classification", TRUTH, {"a.csv": "a,'1'\nb,'cat'"})


def test_the_refusal_is_the_same_whatever_the_truth():
    assert len({refusal("classification", labelled(true), labelled("[1]")) for true in ("1", "2", "[UNK]")}) == 1


@pytest.mark.parametrize(
    ("protocol", "truth", "answers"),
    [
        ("classification", "id,label\na,1", "a,tensor(1, device='cuda:0')"),
        ("cvsi", "a.jpg | Eng", "a.jpg | ['Eng']"),
        ("clamm-crisp", "a.tif,1", "a.tif,tensor(1)"),
    ],
)
def test_the_cause_is_named_under_every_protocol(protocol, truth, answers):
    assert "(a printed Python object)" in refusal(protocol, {"t.csv": truth}, {"a.csv": answers})


def test_transcriptions_are_refused_only_if_all_are_printed_objects():
    truth = {"t.csv": "text_id,transcription,oov\n1,[1],1\n2,PARK,1"}
    assert metrics("oov-cropped-words", truth, {"a.json": json.dumps({1: "[1]", 2: "PARK"})})["oov_crw"] == 100
    message = refusal("oov-cropped-words", truth, {"a.json": json.dumps({1: "['[1]']", 2: "['PARK']"})})
    assert "in every answer, found \"['[1]']\" (a printed Python object)" in message
