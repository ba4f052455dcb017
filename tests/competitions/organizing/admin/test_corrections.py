"""What a correction does to entries, to the split and to options, and what its preview says."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.prepared import prepare
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from competitions.organizing.moderation import grant
from competitions.submissions.evaluations import current_evaluation
from competitions.submissions.models import Submission
from competitions.submissions.quotas import allowance
from evaluation import registry
from evaluation.protocol import Ranking
from evaluation.protocols.oov.cropped_words import CroppedWords
from tests.competitions.cast import WORDS, api_of, drain, make_phase, truth_file
from tests.competitions.organizing.admin.desk import text_of

WITHOUT_6 = {key: text for key, text in WORDS.items() if key != "6"}


def correct(desk, phase, words):
    desk.fill(phase, "truth", truth=truth_file(words))
    drain()
    return text_of(desk.open(phase, "rescoring"))


def decide(desk, phase, decision):
    page = desk.fill(phase, "rescoring", decision=decision)
    drain()
    return text_of(page)


def statuses(phase):
    return list(phase.submissions.order_by("pk").values_list("status", flat=True))


def split_phase(cast):
    cast.phase.delete()
    listed = store(ContentFile(b"3\n6\n", name="private.txt"))
    return make_phase(cast.task, "split", split=Split(private_list=listed))


def private_names(phase):
    prepared = prepare(Phase.objects.get(pk=phase.pk).setup)
    return {name for name, is_private in zip(prepared.truth.samples, prepared.private, strict=True) if is_private}


def test_the_preview_opens_on_the_private_table_when_only_its_winner_changes(cast, desk):
    phase = split_phase(cast)
    cast.submit("123456", phase=phase), cast.submit("1245", by=cast.rival, phase=phase)
    page = correct(desk, phase, WORDS | {"3": "x", "6": "x"})
    assert "No score would change" not in page
    assert "private: 2 of 2 ranks would change" in page
    assert "+1 1 2 Rival team Reader 100.00 0.00" in page


def test_the_preview_has_a_private_table_that_changes_by_its_finals_alone(cast, desk):
    phase = split_phase(cast)
    first, second = cast.submit("136", phase=phase), cast.submit("2", phase=phase)
    correct(desk, phase, WORDS | {"1": "x"})
    page = text_of(desk.open(phase, "rescoring", table="split:private:balanced_crw"))
    assert f"submission {second.pk} in place of {first.pk} 0.00 100.00" in page


def test_the_preview_names_only_the_tables_that_may_change(cast, desk):
    entry = cast.submit()
    correct(desk, cast.phase, WORDS | {"6": "x"})
    assert list(desk.open(cast.phase, "rescoring").context["changes"].views) == ["test:public:balanced_crw", "columns"]
    columns = text_of(desk.open(cast.phase, "rescoring", table="columns"))
    assert (f"IV CRW 100.00 → 66.67 Submission {entry.pk}" in columns, "OOV CRW 100" in columns) == (True, False)


def test_the_preview_has_post_competition_entries(cast, desk):
    cast.submit("23456")
    later = make_phase(cast.task, "later", continues=cast.phase)
    cast.change_phase(closes_at=timezone.now())
    cast.submit("123456", by=cast.rival, method="Afterwards", phase=later)
    desk.fill(cast.phase, "truth", truth=truth_file(WORDS | {"1": "Zoo"}))
    drain()
    page = text_of(desk.open(cast.phase, "rescoring"))
    assert "Later: Balanced" in page
    assert "Rival team Afterwards 83.33 100.00" in page


def test_the_preview_has_columns_that_are_not_ranked(cast, desk):
    entry = cast.submit("23456")
    page = correct(desk, cast.phase, WORDS | {"1": "Zoo"})
    assert f"OOV ED 7 → 3 Submission {entry.pk}" in page
    assert "No score would change" not in page


def test_the_preview_says_that_nothing_changes_only_if_that_is_so(cast, desk):
    cast.submit("23456")
    assert "No score would change" in correct(desk, cast.phase, WORDS | {"1": "Tarongo"})


def test_entries_that_faulty_truth_refused_return_with_the_correction(cast, desk):
    phase = make_phase(cast.task, "faulty", truth=[truth_file(WITHOUT_6)])
    entry = cast.submit(phase=phase)
    cast.submit(phase=phase, files=[ContentFile(b"{", name="results.json")])
    page = correct(desk, phase, WORDS)
    assert f"Would get a score: 1 Rejected now Home team, Reader Submission {entry.pk}" in page
    assert "1 none Home team Reader 100.00" in page
    assert "Would have no score" not in page
    assert statuses(phase) == ["rejected", "rejected"]
    decide(desk, phase, "switch")
    assert (statuses(phase), allowance(cast.team, phase).left_in_all) == (["scored", "rejected"], 19)


def test_a_discarded_correction_brings_no_entry_back(cast, desk):
    phase = make_phase(cast.task, "faulty", truth=[truth_file(WITHOUT_6)])
    cast.submit(phase=phase)
    correct(desk, phase, WORDS)
    decide(desk, phase, "discard")
    assert statuses(phase) == ["rejected"]


@pytest.mark.parametrize("quotas", [{"total_quota": 2, "daily_quota": None}, {"total_quota": None, "daily_quota": 2}])
@pytest.mark.parametrize("extras", [0, 1])
def test_refused_entries_return_oldest_first_and_within_the_quota(cast, desk, quotas, extras):
    phase = make_phase(cast.task, "faulty", truth=[truth_file(WITHOUT_6)], **quotas)
    *_, best = [cast.submit(right, phase=phase) for right in ("1", "12", "123456")]
    cast.submit(phase=phase, files=[truth_file(WITHOUT_6)])
    if extras:
        grant(cast.team, phase=phase, extra=extras, reason="Our fault", actor=cast.organizer)
    page = correct(desk, phase, WORDS)
    assert f"Would get a score: {1 + extras}" in page
    assert f"over their team's quota: {2 - extras}" in page
    decide(desk, phase, "switch")
    assert statuses(phase) == ["scored", "scored" if extras else "rejected", "rejected", "scored"]
    assert not allowance(cast.team, phase).allows_one_more
    report = api_of(cast.participant).get(f"/api/v1/submissions/{best.pk}").json()
    assert (report["metrics"], "quota had no room" in report["errors"][0]["message"]) == ({}, True)


def test_a_returning_entry_counts_on_the_day_that_it_was_sent(cast, desk):
    phase = make_phase(cast.task, "faulty", truth=[truth_file(WITHOUT_6)], daily_quota=1)
    for hours_ago in (60, 50, 30, 10):
        entry = cast.submit(phase=phase)
        Submission.objects.filter(pk=entry.pk).update(received_at=timezone.now() - timedelta(hours=hours_ago))
    correct(desk, phase, WORDS)
    decide(desk, phase, "switch")
    assert statuses(phase) == ["scored", "rejected", "scored", "rejected"]


def test_answers_for_a_dropped_sample_are_ignored_in_old_and_new_entries(cast, desk):
    old = cast.submit("12345")
    assert "The new truth lacks 1 of the samples" in correct(desk, cast.phase, WITHOUT_6)
    decide(desk, cast.phase, "switch")
    correct(desk, cast.phase, WITHOUT_6 | {"5": "gates"})
    decide(desk, cast.phase, "switch")
    for entry in (Submission.objects.get(pk=old.pk), cast.submit("12345")):
        evaluation = current_evaluation(entry)
        assert evaluation.metrics["public"]["iv_crw"] == 50
        assert evaluation.warnings == ['Ignored the answers for 1 sample that the organizers have dropped: "6".']


def test_a_renamed_sample_is_not_a_dropped_one(cast, desk):
    entry = cast.submit()
    rows = [{"text_id": f"{key}.png", "transcription": text, "oov": int(key) <= 3} for key, text in WORDS.items()]
    desk.fill(cast.phase, "truth", truth=ContentFile(json.dumps(rows).encode(), name="truth.json"))
    drain()
    assert entry.evaluations.latest("pk").metrics["public"]["balanced_crw"] == 100


def test_a_private_list_may_name_a_dropped_sample_also_in_a_bundle(cast, desk, tmp_path):
    phase = split_phase(cast)
    desk.fill(phase, "truth", truth=truth_file(WITHOUT_6))
    with (tmp_path / "bundle.zip").open("wb") as target:
        export_bundle(cast.competition, target, with_truth=True)
    copy = import_bundle(tmp_path / "bundle.zip", organizer=cast.organizer, slug="copy")
    assert private_names(phase) == private_names(Phase.objects.get(task__competition=copy)) == {"3"}


def test_dropping_the_first_word_of_an_image_moves_no_other_across_the_split(cast, desk):
    def truth(words):
        rows = [
            {"text_id": f"{image}-{word}", "image_id": image, "transcription": "park", "oov": image % 2}
            for image in range(40)
            for word in words
        ]
        return ContentFile(json.dumps(rows).encode(), name="truth.json")

    phase = make_phase(cast.task, "split", truth=[truth("ab")], split=Split(share=0.5, seed="seed"))
    before = private_names(phase)
    desk.fill(phase, "truth", truth=truth("b"))
    assert private_names(phase) == {name for name in before if name.endswith("b")}


def change_options(cast, desk):
    desk.fill(cast.task, option__vocabulary=ContentFile(b"Taronga\npark\n", name="words.txt"))
    drain()


def options_in_use():
    return [bool(row.options) for row in (Task.objects.get(), *(phase.setup for phase in Phase.objects.all()))]


def other_phase(cast):
    return make_phase(cast.task, "other", truth=[truth_file({key: text * 2 for key, text in WORDS.items()})])


def test_discarding_takes_changed_options_back_also_from_a_phase_with_no_entries(cast, desk):
    other_phase(cast), cast.submit()
    change_options(cast, desk)
    assert options_in_use() == [True, False, True]
    decide(desk, cast.phase, "discard")
    assert options_in_use() == [False, False, False]
    assert "changed options" not in correct(desk, cast.phase, WORDS | {"6": "x"})


@pytest.mark.parametrize(("decision", "kept"), [("discard", False), ("switch", True)])
def test_options_that_one_phase_discarded_never_come_with_its_next_correction(cast, desk, decision, kept):
    other = other_phase(cast)
    cast.submit(), cast.submit(phase=other)
    change_options(cast, desk)
    assert "The task keeps its changed options" in decide(desk, cast.phase, "discard")
    decide(desk, other, decision)
    correct(desk, cast.phase, WORDS | {"6": "x"})
    decide(desk, cast.phase, "switch")
    assert options_in_use() == [kept, False, kept]
    assert ("is scored under other options" in text_of(desk.open(cast.competition, "control"))) == kept


def test_truth_and_its_private_list_are_read_in_the_stated_encoding(cast, desk):
    def files():
        rows = [{"text_id": name, "transcription": name, "oov": 1} for name in ("парк", "мост")]
        truth = ContentFile(json.dumps(rows, ensure_ascii=False).encode("cp1251"), name="truth.json")
        return {"truth": truth, "private_list": ContentFile("мост".encode("cp1251"), name="list.txt"), "split": "list"}

    refusal = desk.fill(cast.phase, "truth", **files())
    assert "Which of these is your text?" in text_of(refusal) and "парк" in text_of(refusal)
    desk.send(refusal, **files(), encoding="windows-1251")
    assert private_names(cast.phase) == {"мост"}


def test_an_option_file_is_read_in_the_stated_encoding(cast, desk):
    def vocabulary():
        return ContentFile("парк\npark\n".encode("cp1251"), name="words.txt")

    desk.fill(cast.task, option__vocabulary=ContentFile(b"park", name="words.txt"))
    unflagged = json.dumps([{"text_id": key, "transcription": text} for key, text in WORDS.items()])
    desk.fill(cast.phase, "truth", truth=ContentFile(unflagged.encode(), name="truth.json"))
    refusal = desk.fill(cast.task, option__vocabulary=vocabulary())
    assert "парк" in text_of(refusal)
    desk.send(refusal, option__vocabulary=vocabulary(), encoding="windows-1251")
    assert StoredFile.objects.get(key=Phase.objects.get().setup.options["vocabulary"]).encoding == "windows-1251"


def test_a_change_of_protocol_leaves_the_chosen_rankings_until_it_is_switched_to(cast, desk, monkeypatch):
    class ByDistance(CroppedWords):
        rankings = (Ranking("oov_ed", "OOV distance"), Ranking("iv_ed", "IV distance"))
        metrics = tuple(metric for metric in CroppedWords.metrics if metric.key.endswith("_ed"))

    monkeypatch.setitem(registry._entry_points(), "by-distance", SimpleNamespace(load=lambda: ByDistance))
    cast.submit()
    desk.fill(cast.task, first_ranking="oov_crw", shown_rankings=["oov_crw"])
    desk.send(desk.open(cast.task, protocol="by-distance"))
    desk.fill(cast.task, title="Renamed")
    assert Task.objects.values_list("protocol", "rankings").get() == ("by-distance", ["oov_crw"])
    decide(desk, cast.phase, "discard")
    assert Task.objects.values_list("protocol", "rankings").get() == ("oov-cropped-words", ["oov_crw"])

    desk.send(desk.open(cast.task, protocol="by-distance"))
    drain()
    assert "OOV distance: 1 of 1 ranks would change" in text_of(desk.open(cast.phase, "rescoring"))
    decide(desk, cast.phase, "switch")
    desk.fill(cast.task, first_ranking="iv_ed")
    assert Task.objects.get().rankings == ["iv_ed", "oov_ed"]
