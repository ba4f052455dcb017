"""What Rubric writes for papers, compiled by pdfLaTeX."""

import io
from itertools import cycle

import pytest

from benchmarks.inputs.entries import fill_phase
from competitions.catalog.latex import latex_text, settable, width_of
from competitions.catalog.models import Competition, Phase, Task
from competitions.organizing.report.writing import write_report
from competitions.participants.models import Team
from competitions.submissions.models import Method, Submission
from tests.competitions.cast import browser_of, make_cast
from tests.stack.latex import compile_body, compile_report

pytestmark = pytest.mark.stack

AWKWARD = [
    r"\input{/no/file} ^^5c $ & # % _ ~ {",
    '} [1] * "quoted" @misc{x, and -- !` ',
    "W",
    "β-ΓΩ Łódź Ągnė Iași Nguyễn «ß» ≥ ",
    "北京大学﷽😀Москва",
    "W W\n\n",
    "https://example.org/a_b",
]


def test_every_character_is_set_and_is_no_wider_than_its_estimate(tmp_path):
    characters = sorted(set(settable("".join(map(chr, range(0x3100))))) - {" "})
    check = r"\setbox0\hbox{%s}\ifdim\wd0>%.2fpt\typeout{Overfull %x: \the\wd0}\fi\box0"
    lines = [check % (latex_text(each), 8 * width_of(each), ord(each)) for each in characters]
    assert "β" in compile_body(r"\fontsize{8}{9}\selectfont " + "\n".join(lines), tmp_path)


@pytest.fixture
def cast(db):
    return make_cast()


def filled(text, length):
    return (text * length)[:length]


def report_text(competition, folder):
    write_report(competition, file := io.BytesIO())
    return compile_report(file, folder)


def test_report_of_a_competition_without_entries_compiles(cast, tmp_path):
    assert "There are no entries." in report_text(cast.competition, tmp_path)


@pytest.mark.parametrize("title", [AWKWARD[0] + AWKWARD[1] + AWKWARD[4], "W"], ids=["awkward", "wide"])
def test_awkward_and_very_long_names_on_a_long_board_stay_on_the_page(cast, tmp_path, title):
    fill_phase(cast.phase, 20)
    long, people = filled(title, 200), "\n".join(f"{filled(text, 60)}, {filled(text, 90)}" for text in AWKWARD[:5])
    Competition.objects.update(title=long, summary=long, organized_by=people)
    for model in (Task, Phase):
        model.objects.update(title=long)
    cast.competition.fact_fields.create(label=long[:100], key="lab", on_leaderboard=True)
    cast.competition.fact_fields.create(label=long[:100], key="extra", kind="yes_no", has_divisions=True)
    Submission.objects.update(facts={"lab": long, "extra": True})
    cast.competition.overall_rankings.create(title=long, slug="all").set_boards({cast.phase: ""})
    for team, text in zip(Team.objects.all(), cycle(AWKWARD)):
        Team.objects.filter(pk=team.pk).update(name=filled(text, 100), affiliation=filled(text, 200))
    for method, text in zip(Method.objects.all()[: len(AWKWARD)], cycle(AWKWARD)):
        link = f"https://example.org/{filled(text, 100)}"
        texts = {"name": filled(text, 100), "authors": filled(text, 500), "description": filled(text, 300)}
        Method.objects.filter(pk=method.pk).update(paper_url=link, code_url=link, **texts)
    Method.objects.filter(pk=method.pk).update(description="»" * 5000)
    export = browser_of(None).get("/c/signs/words/leaderboard/export.tex").getvalue().decode()

    for text in (report_text(cast.competition, tmp_path), compile_body(export, tmp_path)):
        assert all(part in text for part in ("input{/no/file}", "β-Γ", "BeiJing", "95% CI"))
