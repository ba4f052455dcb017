"""The report's zip and the teams' CSV. tests/stack/test_report.py compiles the LaTeX."""

import csv
import io
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile

from competitions.organizing import moderation
from competitions.organizing.admin.base import admin_url
from competitions.organizing.history.importing import import_entries
from competitions.submissions.models import Submission
from tests.competitions.cast import browser_of, drain, make_phase
from tests.competitions.leaderboards.reading import hours, use_split_phase


def report(cast):
    reply = browser_of(cast.organizer).get(admin_url(cast.competition, "report"))
    with ZipFile(io.BytesIO(reply.getvalue())) as archive:
        return {name: archive.read(name).decode("utf-8-sig", "replace") for name in archive.namelist()}


def rows_in(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(("authors", "says_so"), [("田中", True), ("Москва", False)])
def test_report_says_when_it_gives_characters_their_mandarin_reading(cast, authors, says_so):
    cast.submit(authors=authors)
    assert ("as they are read in Mandarin" in report(cast)["report.tex"]) == says_so


def test_report_describes_each_method_and_counts_who_took_part(cast):
    cast.team.affiliation = "Université & Co"
    cast.team.save()
    about = {"description": "A **deep** model of $x^2$.\n\n- Fast", "authors": "First author"}
    cast.submit("12345", method="β-Net", paper_url="https://example.org/a_b{", **about)
    cast.submit("1", method="β-Net")
    cast.submit("14", by=cast.rival, method="Zebra", visibility="anonymous")
    files = report(cast)

    tex = files["report.tex"]
    assert r"\textbf{{\ensuremath{\beta}}-Net}~\cite{method:1}," in tex
    assert r"by \emph{Home team} (Universit{\'e} \& Co)." + "\nAuthors: First author.\n" in tex
    assert r"A deep model of \$x{\textasciicircum}2\$." + "\n\nFast\n" in tex
    assert "ranks first with 83.33, ahead of Anonymous method with 33.33" in tex
    assert "url = {https://example.org/a_b%7B}" in files["report.bib"]
    assert files["figures/words/test-scores.pdf"].startswith("%PDF")
    assert list(rows_in(files["data/participation.csv"])[-1].values()) == ["All", "1", "1", "3", "1"]
    assert [(row["name"], row["affiliation"]) for row in rows_in(files["data/methods.csv"])] == [
        ("β-Net", "Université & Co")
    ]
    assert [row["balanced_crw"] for row in rows_in(files["data/words/test/balanced_crw.csv"])] == ["83.33", "33.33"]


def test_lead_is_marked_only_where_it_is_significant(cast):
    cast.task = cast.competition.tasks.create(title="Pages", slug="pages", protocol="classification")

    def labels(wrong):
        rows = "".join(f"{page},{'ab'[(page + (page < wrong)) % 2]}\n" for page in range(100))
        return [ContentFile(f"id,label\n{rows}".encode(), name="labels.csv")]

    phase = make_phase(cast.task, truth=labels(0))
    for wrong in (0, 1, 40):
        cast.submit(method=f"Wrong {wrong}", phase=phase, files=labels(wrong))
    export = browser_of(None).get("/c/signs/pages/leaderboard/export.tex").getvalue().decode()
    tex = report(cast)["report.tex"]

    for source in (export, tex):
        assert [line.split(" & ")[1] for line in source.splitlines() if "$^*$" in line] == [r"\raggedright Wrong 1"]
    assert "; the lead is not significant" in tex


@pytest.mark.parametrize("secret", ["private method", "hidden", "frozen", "disqualified", "private split"])
def test_what_the_public_cannot_see_changes_nothing(cast, secret):
    use_split_phase(cast)
    cast.submit("1")
    hidden = make_phase(cast.task, "hidden", board="hidden")
    cast.change_phase(board="frozen", freeze_at=hours(0 if secret == "frozen" else 1))

    def public_part():
        return {name: text.partition("\\end{abstract}")[2] or text for name, text in report(cast).items()}

    before = public_part()
    if secret == "private split":
        evaluation = Submission.objects.get().evaluations.get()
        evaluation.metrics["private"] = dict.fromkeys(evaluation.metrics["private"], 77.0)
        evaluation.save()
    else:
        visibility = "private" if secret == "private method" else "public"
        entry = cast.submit(by=cast.rival, phase=hidden if secret == "hidden" else None, visibility=visibility)
        if secret == "disqualified":
            moderation.disqualify(entry, reason="Copied", actor=cast.organizer)
    assert public_part() == before


def test_counts_do_not_tell_whose_an_anonymous_method_is(cast):
    cast.submit()
    entry = cast.submit("1", method="Zebra", visibility="anonymous")
    before = report(cast)["data/participation.csv"]
    Submission.objects.filter(pk=entry.pk).update(team=cast.rival_team)
    assert report(cast)["data/participation.csv"] == before


def test_late_reported_and_original_rows_are_marked_in_the_report_and_the_export(cast):
    cast.submit("12", method="Early")
    table = ContentFile(b"team,method,date,balanced_crw\nOld,Cited,2019,50\n", name="old.csv")
    import_entries(cast.competition, table, actor=cast.organizer, phase=cast.phase)
    drain()
    cast.change_phase(closes_at=hours(0))
    cast.submit(method="Late", phase=make_phase(cast.task, "later", continues=cast.phase))
    export = browser_of(None).get("/c/signs/words/leaderboard/export.tex?phase=later").getvalue().decode()

    for source in (export, report(cast)["report.tex"]):
        text = source.replace(r"\allowbreak{}", "")
        assert all(name in text for name in ("Early (Original)", "Late (post-competition)", "(Original, reported)"))
    assert "These figures include 1 post-competition upload." in text


def test_teams_export_is_for_organizers_and_runs_no_formula(cast):
    cast.team.name, cast.team.affiliation = "=1+1", "@Université"
    cast.team.save()
    cast.submit()
    address = admin_url(cast.competition, "teams")
    rows = rows_in(browser_of(cast.organizer).post(address).getvalue().decode("utf-8-sig"))

    assert [(row["name"], row["affiliation"], row["emails"], row["scored_entries"]) for row in rows] == [
        ("'=1+1", "'@Université", "participant@example.org", "1"),
        ("Rival team", "", "rival@example.org", "0"),
    ]
    assert cast.competition.audit_entries.first().action == "Exported the teams"
    assert browser_of(cast.participant).post(address).status_code != 200


def test_overall_ranking_has_a_table_and_its_numbers(cast):
    cast.submit("12345")
    cast.submit("14", by=cast.rival)
    cast.competition.overall_rankings.create(title="All tasks", slug="all").set_boards({cast.phase: ""})
    files = report(cast)

    assert r"2 & \raggedright Rival team & \textbf{2.00} & 33.33 (2)" in files["report.tex"]
    assert [(row["team"], row["words.score"]) for row in rows_in(files["data/overall-all.csv"])] == [
        ("Home team", "83.33"),
        ("Rival team", "33.33"),
    ]
