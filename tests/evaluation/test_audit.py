"""Suspects, unsolved samples and the best answers' score; and the file of corrections."""

import json

import numpy as np
import pytest

from evaluation import pipeline
from evaluation.audit.auditing import FEW_TEAMS, NO_VOTES, Audit
from evaluation.corrections import Correction, Corrections
from evaluation.families import generator_class
from evaluation.formats.files import CORRECTIONS_NAME
from evaluation.registry import load_protocol
from tests.competitions.secrecy.labelled_files import CASES
from tests.evaluation.running import evaluate, metrics, refusal, written


def audit(name, truth, entries, teams=None, **options):
    protocol = load_protocol(name, options)
    with written(truth) as truth_sources:
        parsed, _ = pipeline.read_truth(protocol, truth_sources)
        auditing = Audit(protocol, parsed)
        for number, entry in enumerate(entries):
            with written(entry) as sources:
                result = pipeline.evaluate(protocol, parsed, sources)
            auditing.add(teams[number] if teams else number, f"m{number}", result.scored, result.measures)
    return auditing.result()


def labels(values):
    return {"labels.csv": "id,label\n" + "".join(f"s{row:04},c{value}\n" for row, value in enumerate(values))}


def planted_found(seed, *, classes=10, shared=0.0):
    """Of 20 wrong labels among 2,000, those in the first 25. `shared` of the errors are a class's usual confusion."""
    random = np.random.default_rng(seed)
    real = random.integers(classes, size=2000)
    planted, truth = random.choice(2000, 20, replace=False), real.copy()
    truth[planted] = (real[planted] + random.integers(1, classes, 20)) % classes
    slips = np.where(random.random((6, 2000)) < shared, 1, random.integers(1, classes, (6, 2000)))
    answers = (real + slips * (random.random((6, 2000)) < 0.15)) % classes
    suspects = audit("classification", labels(truth), list(map(labels, answers))).suspects
    return sum(each.sample in planted and each.agreed == f"c{real[each.sample]}" for each in suspects[:25])


@pytest.mark.parametrize(("seed", "shared"), [(0, 0), (1, 0), (2, 0.8)])
def test_18_of_20_planted_labels_are_among_the_first_25(seed, shared):
    assert planted_found(seed, shared=shared) >= 18


def test_a_team_counts_once_by_its_best_entry():
    truth, entries = labels("aabbcc"), [labels("babbaa"), labels("babbcc"), labels("babbca")]
    assert audit("classification", truth, entries, teams="xxx").why_no_suspects == FEW_TEAMS
    [suspect] = audit("classification", truth, [*entries, labels("babbcc")], teams="xxxy").suspects
    assert (suspect.sample, suspect.truth, suspect.agreed, suspect.methods) == (0, "ca", "cb", ["m1", "m3"])


def test_two_good_methods_outweigh_two_poor_ones_and_not_the_reverse():
    truth = list("abcd" * 10)
    good = [labels(["b", *truth[1:]])] * 2
    poor = [labels(["a", "c", *truth[2:20], *"x" * 20])] * 2
    assert [each.sample for each in audit("classification", labels(truth), good + poor).suspects] == [0]


def test_a_common_confusion_is_less_doubtful_than_a_rare_one():
    truth = list("a" * 20 + "b" * 20 + "c" * 20)
    answers = labels([*"b" * 8, *truth[8:59], "a"])
    assert audit("classification", labels(truth), [answers] * 2).suspects[0].sample == 59


def test_the_best_answers_solve_all_but_what_nobody_solves():
    headroom = audit("classification", labels("aabb"), [labels("abab"), labels("baaa")]).headroom["all"]
    assert (headroom.best_answers["accuracy"], headroom.best_entry["accuracy"]) == (75, 50)
    assert (headroom.unsolved, headroom.hardest) == ([2], [(2, 0)])


def test_texts_agree_as_they_are_compared():
    truth = {"t.tsv": "1\tdear fiend\n2\tyours\n"}
    entries = [{"r.tsv": f"1\t{text}\n2\tyours\n"} for text in ("Dear  friend", "dear friend", "deer friend")]
    result = audit("transcription", truth, entries, case_sensitive=False)
    assert [(each.truth, each.agreed, len(each.methods)) for each in result.suspects] == [
        ("dear fiend", "dear friend", 2)
    ]
    assert result.headroom["all"].best_answers["cer"] == 1 / 15


def words(*placed, prefix="res"):
    lines = (f"{x},0,{x + 50},0,{x + 50},20,{x},20,{text}\n" for x, text in placed)
    return {f"{prefix}_img_1.txt": "".join(lines)}


def test_words_that_the_truth_lacks_or_misspells_are_suspects():
    truth = words((0, "EXIT"), (100, "PARC"), prefix="gt")
    entries = [
        words((0, "EXIT"), (1, "EXIT"), (100, "PARK"), (200, "OPEN"), (202, "OPEN"), (400, "ONCE")),
        words((0, "EXIT"), (2, "EXIT"), (101, "park"), (202, "OPEN")),
        words((0, "EXIT"), (100, "PARK"), (204, "OPFN")),
    ]
    found = {(each.truth, each.agreed): each for each in audit("icdar2015-end-to-end", truth, entries).suspects}
    assert sorted(found, key=str) == [("PARC", "PARK"), (None, "OPEN")]
    assert (found["PARC", "PARK"].word, found[None, "OPEN"].box) == (2, [202, 0, 252, 20])
    assert [len(each.methods) for each in found.values()] == [3, 3]


def test_a_reading_keeps_its_letter_case_where_that_counts():
    def image(text):
        word = {"transcription": text, "vertices": [[0, 0], [50, 0], [50, 20], [0, 20]], "oov": True, "confidence": 1}
        return {"words.json": json.dumps([{"image_id": 1, "text": [word]}])}

    [suspect] = audit("oov-end-to-end", image("Parc"), [image("Park"), image("Park"), image("PARK")]).suspects
    assert (suspect.agreed, suspect.methods) == ("Park", ["m0", "m1"])


def test_an_object_that_all_detectors_find_is_a_suspect():
    def objects(*lefts):
        return [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 40, 40], "score": 1, "area": 1600} for x in lefts]

    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "Table"}], "annotations": objects(0)}
    entries = [{"r.json": json.dumps(objects(0, left))} for left in (100, 102)]
    [suspect] = audit("object-detection", {"t.json": json.dumps(truth)}, entries).suspects
    assert (suspect.truth, suspect.agreed, suspect.box) == (None, "Table", [101, 0, 141, 40])


def test_the_best_answers_never_score_below_the_best_entry():
    protocol = load_protocol("object-detection", {})
    data = generator_class(type(protocol))(protocol, 1).dataset(14)
    headroom = audit("object-detection", data.truth, list(data.results.values())).headroom["all"]
    assert headroom.best_answers["ap"] >= headroom.best_entry["ap"]


LABELS = {f"img_{number}": number % 6 for number in range(1, 19)}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_protocol_finds_a_wrong_truth_or_says_that_it_cannot(case):
    truth, entry = (
        case.truth(LABELS | {"img_1": 4, "img_2": 3, "img_3": 0, "img_4": 5, "img_6": 1}),
        case.answers(LABELS),
    )
    result = audit(case.protocol, truth, [entry, entry], **case.options)
    assert result.suspects or result.why_no_suspects == NO_VOTES
    headroom = result.headroom["all"]
    assert headroom.best_answers == pytest.approx({key: headroom.best_entry[key] for key in headroom.best_answers})


def corrections(*correct, set_aside=()):
    return {CORRECTIONS_NAME: Corrections(list(set_aside), list(correct)).as_file()}


def test_corrections_beside_the_truth_change_a_label_and_set_a_sample_aside():
    truth = labels("aabb") | corrections(Correction("s0000", "cb"), set_aside=["s0001"])
    assert metrics("classification", truth, labels("bbba"))["accuracy"] == pytest.approx(200 / 3)


def test_a_word_of_a_picture_is_corrected():
    truth = words((0, "EXIT"), (100, "PARC"), prefix="gt") | corrections(Correction("img_1", "PARK", 2))
    assert metrics("icdar2015-end-to-end", truth, words((0, "EXIT"), (100, "PARK")))["hmean"] == 1


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (corrections(Correction("s0000", "cz")), '"s0000": found "cz"; expected a class'),
        (corrections(set_aside=["s9"]), '"s9" is not a sample'),
        (corrections(set_aside=["s0000", "s0001"]), "leaves no sample"),
        ({CORRECTIONS_NAME: "drop = 1"}, "expected TOML"),
        ({CORRECTIONS_NAME: "set_aside = " + "[" * 2_000}, "nested too deeply"),
    ],
)
def test_corrections_that_do_not_fit_are_refused(file, message):
    assert message in refusal("classification", labels("ab") | file, labels("ab"), classes=["ca", "cb"])


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_sample_that_is_set_aside_scores_as_if_the_truth_lacked_it(case):
    guesses = LABELS | {"img_1": 4, "img_2": 3, "img_7": 2}
    whole, trimmed = case.truth(LABELS) | corrections(set_aside=["img_1"]), dict(list(LABELS.items())[1:])
    expected = metrics(
        case.protocol, case.truth(trimmed), case.answers({name: guesses[name] for name in trimmed}), **case.options
    )
    assert metrics(case.protocol, whole, case.answers(guesses), **case.options) == pytest.approx(expected, rel=1e-4)


def test_a_box_that_all_find_is_a_suspect_in_evaltex():
    def boxes(*lefts, prefix="res"):
        return {f"{prefix}_img_1.txt": "".join(f"{x}, 0, {x + 49}, 19\n" for x in lefts)}

    entries = [boxes(0, 100), boxes(1, 102, 300), boxes()]
    [suspect] = audit("evaltex", boxes(0, prefix="gt"), entries).suspects
    assert (suspect.truth, suspect.box, suspect.methods) == (None, [101, 0, 151, 20], ["m0", "m1"])


def receipts(first):
    return {"r.json": json.dumps({"a": first, "b": {"Total": "1.00", "date": "May"}})}


@pytest.mark.parametrize("case_sensitive", [True, False])
def test_field_values_are_suspects_and_score_as_if_the_files_were_corrected(case_sensitive):
    wrong = receipts({"Total": "9.00", "items": ["tea", "bun", "jar"], "shop": "Mill"})
    right = receipts({"Total": "9.80", "items": ["tea", "jam", "bun"], "shop": "Mill", "date": "June"})
    suspects = audit("key-information", wrong, [right, right], case_sensitive=case_sensitive).suspects
    assert {each.field.lower(): (each.sample, each.truth, each.agreed.lower()) for each in suspects} == {
        "total": (0, "9.00", "9.80"),
        "items": (0, "tea\nbun\njar", "bun\njam\ntea"),
        "date": (0, None, "june"),
    }
    corrected = wrong | corrections(*(Correction("a", each.agreed, field=each.field) for each in suspects))
    for entry in (wrong, right):
        expected = metrics("key-information", right, entry, case_sensitive=case_sensitive)
        assert metrics("key-information", corrected, entry, case_sensitive=case_sensitive) == expected


@pytest.mark.parametrize("case_sensitive", [True, False])
def test_a_corrected_field_outlasts_a_change_of_the_rule_on_letter_case(case_sensitive):
    truth = receipts({"Total": "9.00"}) | corrections(Correction("a", "9.80", field="TOTAL"))
    assert metrics("key-information", truth, receipts({"Total": "9.80"}), case_sensitive=case_sensitive)["f1"] == 1


@pytest.mark.parametrize("protocol", ["icdar2015-end-to-end", "text-spotting"])
@pytest.mark.parametrize(("old", "new"), [("###", "PARK"), ("PARC", "###")])
def test_a_corrected_word_becomes_or_stops_being_dont_care(protocol, old, new):
    before, after = (words((0, "EXIT"), (100, text), prefix="gt") for text in (old, new))
    entry = words((0, "EXIT"))
    assert metrics(protocol, before | corrections(Correction("img_1", new, 2)), entry) == metrics(
        protocol, after, entry
    )


def test_an_entry_with_no_detection_takes_part():
    entries = [words((0, "PARK")), words((0, "PARK")), words()]
    assert len(audit("icdar2015-end-to-end", words((0, "PARC"), prefix="gt"), entries).suspects) == 1


def test_the_warning_of_a_missing_answer_is_true_and_does_not_tell_what_is_set_aside():
    [one], [other] = (
        evaluate("classification", labels("aabb") | corrections(set_aside=[name]), labels("aab")).warnings
        for name in ("s0003", "s0000")
    )
    assert one == other
    assert one.endswith('"s0003". They score as wrong, except any that the organizers have set aside.')


def test_an_oov_word_that_is_dont_care_is_not_corrected_to_no_effect():
    truth = {"t.json": json.dumps([{"text_id": 1, "transcription": "Café", "oov": True}])}
    corrected = truth | corrections(Correction("1", "Cafe"))
    assert "the word is don't-care" in refusal("oov-cropped-words", corrected, truth)


# In CVSI's first two tasks, another label puts a sample in another triplet.
LABELLING = {
    key: case
    for key, case in CASES.items()
    if key.startswith(("cla", "cvsi")) and not key.endswith(("task-1", "task-2"))
}


@pytest.mark.parametrize("case", LABELLING.values(), ids=LABELLING)
def test_a_corrected_label_scores_as_if_the_files_were_corrected(case):
    protocol = load_protocol(case.protocol, case.options)
    with written(case.truth(LABELS)) as sources:
        right, _ = pipeline.read_truth(protocol, sources)
    wrong = case.truth(LABELS | {"img_1": 4}) | corrections(Correction(right.samples[0], right.classes[right.codes[0]]))
    entry = case.answers(LABELS | {"img_2": 3, "img_7": 2})
    found, expected = (evaluate(case.protocol, truth, entry, **case.options) for truth in (wrong, case.truth(LABELS)))
    assert found.measures["all"].flattened() == pytest.approx(expected.measures["all"].flattened())


def test_a_label_that_the_truth_has_nowhere_can_be_agreed_on_and_accepted():
    [suspect] = audit("classification", labels("aabb"), [labels("zabb"), labels("Zaba")]).suspects
    assert (suspect.sample, suspect.agreed) == (0, "cz")
    corrected = labels("aabb") | corrections(Correction("s0000", "cz"), Correction("s0001", "CB"))
    assert metrics("classification", corrected, labels("zbba")) == metrics(
        "classification", labels("zbbb"), labels("zbba")
    )
