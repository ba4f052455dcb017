"""An organizer audits the truth. Both teams read word 1 as "Tarongo", and misread word 2 alike."""

import json

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Subset, TruthAudit
from competitions.catalog.prepared import prepare
from competitions.catalog.setups import Split
from competitions.jobs.models import Job
from competitions.organizing import rescoring
from competitions.organizing.admin.base import admin_url
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from competitions.organizing.truth import change_truth
from competitions.submissions.models import Evaluation, Submission
from tests.competitions.cast import SEED, WORDS, browser_of, drain, make_phase
from tests.competitions.organizing.admin.desk import text_of
from tests.evaluation.running import metrics


def readings(**changes):
    words = WORDS | {"1": "Tarongo", "2": "Mossman"} | changes
    return json.dumps([{"text_id": key, "transcription": text} for key, text in words.items()])


def enter(cast, by, method="Reader", **changes):
    return cast.submit(by=by, method=method, files=[ContentFile(readings(**changes).encode(), name="results.json")])


def audited(cast, desk):
    desk.post(cast.phase, "audit", run="")
    drain()
    return desk.open(cast.phase, "audit")


def decide(desk, page, *, button="apply", **by_name):
    fields = {row.field.name: by_name.get(f"word_{row.name}", "") for row in page.context["rows"]}
    return desk.client.post(page.wsgi_request.path, fields | {button: ""}, follow=True)


def switched(cast):
    drain()
    rescoring.switch(cast.phase)
    cast.phase.refresh_from_db()


@pytest.fixture
def entries(cast):
    return enter(cast, cast.participant, **{"4": "pork"}), enter(cast, cast.rival, **{"5": "gale"})


def test_the_page_shows_progress_and_then_suspects_and_the_room_left(cast, desk, entries):
    assert b"data-unfinished" in desk.post(cast.phase, "audit", run="").content
    drain()
    text = text_of(desk.open(cast.phase, "audit"))
    assert "2 suspects" in text
    assert "Sample 1 Truth Taronga Agreed Tarongo 2 teams for the answer, 0 for the truth" in text
    assert "IV CRW 66.67 100.00" in text
    assert "2 samples that no method solves" in text


def test_one_team_or_a_disqualified_entry_gives_no_agreement(cast, desk, entries):
    enter(cast, cast.participant, "Second method")
    Submission.objects.filter(pk=entries[1].pk).update(disqualification="Copied")
    assert "Suspects need entries of at least 2 teams." in text_of(audited(cast, desk))


def test_decisions_are_previewed_and_then_carried_by_downloads_and_bundles(cast, desk, entries, tmp_path):
    page = decide(desk, audited(cast, desk), word_1="accept", word_2="aside")
    assert page.wsgi_request.path == admin_url(cast.phase, "rescoring")
    assert entries[0].evaluations.get(setup=cast.phase.setup).metrics["public"]["oov_crw"] == pytest.approx(100 / 3)
    switched(cast)
    assert entries[0].evaluations.get(setup=cast.phase.setup).metrics["public"]["oov_crw"] == 100
    assert "Set aside, and not scored 1 sample" in text_of(desk.open(cast.phase, "truth"))

    download = desk.post(cast.phase, "download", file=cast.phase.setup.truth.files.first().pk)
    truth = {"truth.zip": b"".join(download.streaming_content)}
    assert metrics("oov-cropped-words", truth, {"r.json": readings(**{"2": "x"})})["oov_crw"] == 100

    with (tmp_path / "bundle.zip").open("wb") as bundle:
        export_bundle(cast.competition, bundle, with_truth=True)
    copy = import_bundle(tmp_path / "bundle.zip", organizer=cast.organizer, slug="copy")
    imported = prepare(copy.tasks.get().phases.get().setup).truth
    assert (imported.texts[0], imported.set_aside) == ("Tarongo", [1])


@pytest.mark.parametrize("is_uploaded_again", [False, True])
def test_a_second_round_keeps_the_first_ones_corrections(cast, desk, entries, is_uploaded_again):
    decide(desk, audited(cast, desk), word_1="accept")
    switched(cast)
    if is_uploaded_again:
        download = desk.post(cast.phase, "download", file=cast.phase.setup.truth.files.first().pk)
        desk.fill(cast.phase, "truth", truth=ContentFile(b"".join(download.streaming_content), name="truth.zip"))
        switched(cast)
    assert "has changed since the last audit" in text_of(desk.open(cast.phase, "audit"))
    decide(desk, audited(cast, desk), word_2="accept")
    switched(cast)
    assert prepare(cast.phase.setup).truth.texts[:2] == ["Tarongo", "Mossman"]


def test_keeping_changes_no_truth_and_is_remembered(cast, desk, entries):
    assert "No decision changes the truth" in text_of(decide(desk, audited(cast, desk), word_1="keep"))
    assert [row.field.value() for row in audited(cast, desk).context["rows"]] == ["keep", ""]
    assert cast.phase.setups.count() == 1


def test_decisions_never_replace_an_undecided_rescoring(cast, desk, entries):
    page = audited(cast, desk)
    change_truth(cast.phase, actor=cast.organizer, split=Split(share=0.5, seed=SEED))
    assert "A rescoring is undecided" in text_of(decide(desk, page, word_1="accept"))
    assert cast.phase.setups.count() == 2


def test_under_a_split_no_sample_changes_sides(cast, desk, entries):
    change_truth(cast.phase, actor=cast.organizer, split=Split(share=0.5, seed=SEED))
    switched(cast)
    before = prepare(cast.phase.setup).subsets
    page = audited(cast, desk)
    assert "The room that is left: private samples" in text_of(page)
    decide(desk, page, word_2="aside")
    switched(cast)
    for subset in Subset.values:
        before[subset][1] = False
        assert prepare(cast.phase.setup).subsets[subset].tolist() == before[subset].tolist()


def test_a_participant_gets_neither_page_nor_picture(cast, desk, entries):
    audited(cast, desk)
    for url in (admin_url(cast.phase, "audit"), admin_url(cast.phase, "picture", sample=0)):
        assert browser_of(cast.participant).get(url).status_code in (302, 403, 404)


def test_a_failed_audit_says_so(cast, desk, entries, settings):
    settings.SCORING_SECONDS = 0
    desk.post(cast.phase, "audit", run="")
    for _ in range(2):
        drain()
        Job.objects.update(available_at="2000-01-01T00:00Z")
    assert "time cap" in TruthAudit.objects.get().fault
    assert "The last audit failed." in text_of(desk.open(cast.phase, "audit"))


def test_decisions_on_a_replaced_audit_are_not_dropped_in_silence(cast, desk, entries):
    page = audited(cast, desk)
    desk.post(cast.phase, "audit", run="")
    assert "Your decisions were not saved" in text_of(decide(desk, page, word_1="accept"))


def test_the_page_outlasts_the_entries(cast, desk, entries):
    audited(cast, desk)
    Evaluation.objects.update(scored=None)
    assert "This phase has no scored entry yet." in text_of(desk.open(cast.phase, "audit"))


def test_the_fields_of_one_document_are_decided_one_by_one(cast, desk):
    def receipts(**first):
        return [ContentFile(json.dumps({"a": first, "b": {"total": "1", "date": "May"}}).encode(), name="r.json")]

    task = cast.competition.tasks.create(title="Receipts", slug="receipts", protocol="key-information")
    cast.phase = make_phase(task, truth=receipts(total="9.00"))
    for user in (cast.participant, cast.rival):
        cast.submit(by=user, files=receipts(total="9.80", date="June"))
    page = audited(cast, desk)
    assert "Sample a, field date Truth Nothing Agreed June" in text_of(page)
    decisions = {row.field.name: "accept" if row.suspect.field == "date" else "keep" for row in page.context["rows"]}
    desk.client.post(page.wsgi_request.path, decisions | {"apply": ""})
    switched(cast)
    assert prepare(cast.phase.setup).truth.values[0] == {"total": ["9.00"], "date": ["June"]}
