import csv
import io
from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml import etree, html

from benchmarks.inputs.entries import fill_phase
from competitions.participants.models import Team
from competitions.submissions.models import Evaluation, Method, Submission
from tests.competitions.cast import browser_of
from tests.competitions.leaderboards.reading import PAGE, hours, items, use_split_phase

EVERY_VIEW = ["", "embed/", "export.csv", "export.json", "export.tex"]
EVERY_VIEW += [f"plots/{name}.svg" for name in ("intervals", "contrast", "history")]


def text(user=None, view="", **query):
    return browser_of(user).get(PAGE + view, query).getvalue().decode("utf-8-sig")


def methods(user=None, view="", **query):
    return html.fromstring(text(user, view, **query)).xpath("//tbody//th/a/bdi/text()")


def badges(user=None, **query):
    rows = html.fromstring(text(user, **query)).xpath("//tbody//th")
    return {row.findtext("a/bdi"): row.xpath("span/text()") for row in rows}


def test_columns_are_grouped_and_the_ranked_one_stands_out(cast):
    cast.submit("145")
    page = html.fromstring(text(ranking="oov_crw"))

    groups = [(cell.text_content(), cell.get("colspan")) for cell in page.xpath("//th[@scope='colgroup']")]
    assert groups == [("OOV", "1"), ("Balanced", "1"), ("OOV", "1"), ("IV", "2")]
    assert page.xpath("//td[contains(@class, 'ranked')]/text()") == ["33.33"]


def test_top_performers_of_both_rankings_and_own_rows_are_marked(cast):
    cast.submit("1456", method="Even")
    cast.submit("12", by=cast.rival, method="Daring")

    assert badges() == badges(ranking="oov_crw") == {"Even": ["★ Balanced"], "Daring": ["★ OOV only"]}
    assert badges(cast.rival) == {"Even": ["★ Balanced"], "Daring": ["★ OOV only", "Yours"]}


def test_sorting_and_searching_keep_each_rows_rank(cast):
    cast.submit("1456", method="even")
    cast.submit("12", by=cast.rival, method="Überleser", authors="The second author")
    cast.submit("4", method="Faint")

    assert methods(sort="iv_crw") == ["even", "Faint", "Überleser"]
    assert methods(sort="-iv_crw") == methods(sort="-iv_ed") == ["Überleser", "Faint", "even"]
    assert methods(sort="method") == ["even", "Faint", "Überleser"]
    assert methods(sort="date") == methods(sort="-rank") == ["Faint", "Überleser", "even"]
    assert html.fromstring(text(search="überl SECOND")).xpath("//tbody//b/text()") == ["2"]
    assert "Nothing matches" in text(search="%")


def test_hidden_digits_do_not_order_a_column_on_any_page(cast):
    fill_phase(cast.phase, 230)
    # Seven values as they are shown, so ties reach across the pages. Every tenth entry has none.
    for number, evaluation in enumerate(Evaluation.objects.order_by("pk")):
        evaluation.metrics["public"]["iv_crw"] = number % 7 + number / 100_000
        if number % 10 == 0:
            del evaluation.metrics["public"]["iv_crw"]
        evaluation.save()

    for reader in (None, cast.organizer):
        by_rank = items(reader, limit=1000)
        for sort, sign in {"iv_crw": -1, "-iv_crw": 1}.items():
            keys = {item["method"]: sign * item["metrics"].get("iv_crw", sign * 99) for item in by_rank}
            listed = [name for page in (1, 2, 3, 4) for name in methods(reader, sort=sort, page=page)]
            assert listed == sorted(keys, key=keys.get)


def test_the_top_of_a_board_and_the_whole_of_it_leave_off_the_same_entries(cast):
    fill_phase(cast.phase, 40)
    teams = list(Team.objects.filter(name__startswith="Generated").order_by("pk"))
    for at, change in enumerate([{"status": "pending"}, {"disqualification": "Late"}, {"has_organizer": True}]):
        Team.objects.filter(pk=teams[at].pk).update(**change)
    Method.objects.filter(team=teams[3]).update(visibility="private")
    Submission.objects.filter(team=teams[4]).update(disqualification="Late")
    Method.objects.filter(team=teams[5]).update(visibility="anonymous")

    top, whole = items(limit=100), items(limit=1000)

    assert top == whole
    expected = Submission.objects.filter(team__in=teams[5:]).values_list("pk", flat=True)
    assert sorted(item["submission"] for item in whole) == sorted(expected)


def test_views_of_a_whole_board_share_one_ranking_until_it_changes(cast):
    def rankings(**query):
        with CaptureQueriesContext(connection) as queries:
            items(**query)
        return sum("submissions_submission" in query["sql"] and "sort_key" in query["sql"] for query in queries)

    fill_phase(cast.phase, 620)
    assert [rankings(offset=500), rankings(offset=600)] == [1, 0]

    last = Submission.objects.get(pk=items(offset=600)[-1]["submission"]).method
    last.visibility = "private"
    last.save()
    assert len(items(offset=600)) == 19


def test_an_anonymous_method_is_found_and_sorted_only_as_anonymous(cast):
    cast.submit("12", by=cast.rival, method="Zebra", visibility="anonymous", authors="Zebra's author")
    cast.submit("1", method="Middle")

    assert methods(search="zebra") == methods(search="rival") == []
    assert methods(sort="method") == ["Anonymous method", "Middle"]
    assert methods(cast.organizer, search="zebra") == ["Zebra"]


def test_what_an_organizer_saw_is_not_served_to_the_next_reader(cast):
    cast.submit("1", by=cast.rival, method="Zebra", visibility="anonymous")
    cast.change_phase(board="frozen", freeze_at=hours(0))
    cast.submit("123456", method="Latecomer")

    for view in EVERY_VIEW:
        full = browser_of(cast.organizer).get(PAGE + view, {"view": "full"}).getvalue()
        assert (b"Latecomer" in full) == (view != "embed/"), view
        for reader in (None, cast.participant):
            seen = text(reader, view)
            assert "Anonymous method" in seen, view
            assert not any(secret in seen for secret in ("Zebra", "Rival team", "Latecomer", "33.333")), view


def test_a_hidden_board_says_when_it_opens_and_opens_then_with_no_other_change(cast, monkeypatch):
    cast.submit()
    reveal = timezone.now() + timedelta(hours=1)
    cast.change_phase(board="hidden", reveal_at=reveal)

    assert reveal.isoformat(timespec="seconds") in text()
    assert browser_of(None).get(PAGE + "export.csv").status_code == 404
    monkeypatch.setattr(timezone, "now", lambda: reveal)
    assert methods() == ["Reader"]


def test_the_private_split_is_offered_only_to_those_who_may_see_it(cast):
    use_split_phase(cast)
    cast.submit()

    assert "subset=private" not in text(cast.participant)
    assert "The private split is hidden" in text(cast.participant, subset="private")
    assert "you see more than the public does" in text(cast.organizer, subset="private")


def test_an_open_page_is_told_of_visible_changes_alone(cast):
    assert "No entries yet" in text()
    cast.submit()
    asking = {"If-None-Match": '"{}"'.format(*html.fromstring(text()).xpath("//@data-version"))}

    cast.submit(method="Secret", visibility="private")
    assert browser_of(None).get(PAGE, headers=asking).status_code == 304
    cast.submit(method="Newcomer")
    assert b"Newcomer" in browser_of(None).get(PAGE, headers=asking).content


def test_only_the_embedded_view_may_be_framed(cast):
    page, embedded = (browser_of(None).get(PAGE + view).headers for view in ("", "embed/"))

    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    assert "frame-ancestors *" in embedded["Content-Security-Policy"]
    assert "X-Frame-Options" not in embedded


def test_names_stay_text_in_pages_plots_and_exports(cast):
    name = r"=1+1 <b>&\input{x}_%^~"
    cast.submit(method=name)

    assert methods() == [name]
    assert next(csv.DictReader(io.StringIO(text(view="export.csv"))))["method"] == "'" + name
    escaped = r"=1+1 {\textless}b{\textgreater}\&{\textbackslash}input{\textbraceleft}x{\textbraceright}\_\%"
    assert escaped + r"{\textasciicircum}{\textasciitilde} &" in text(view="export.tex").replace(r"\allowbreak{}", "")
    assert name in etree.fromstring(text(view="plots/intervals.svg")).xpath("//text()")


def test_plots_set_oov_against_iv_and_mark_each_record(cast):
    for method, right in [("First", "14"), ("Worse", "1"), ("Better", "1245")]:
        cast.submit(right, method=method)

    assert "<title>OOV CRW against IV CRW</title>" in text(view="plots/contrast.svg")
    notes = etree.fromstring(text(view="plots/history.svg")).xpath("//*[local-name()='circle']//text()")
    assert notes == ["First: 33.33", "Better: 66.67"]


def test_pages_of_a_long_board_join_up_and_take_no_more_queries(cast):
    def queries():
        text(search="warm up the rank ranges")
        with CaptureQueriesContext(connection) as made:
            text()
        return len(made)

    fill_phase(cast.phase, 1)
    few = queries()
    fill_phase(cast.phase, 750, entries_per_method=3)
    assert queries() <= few + 3

    best = {}
    for method, metrics in Evaluation.objects.values_list("submission__method", "metrics"):
        best[method] = max(best.get(method, 0), round(metrics["public"]["balanced_crw"], 2))
    scores = sorted(best.values(), reverse=True)
    listed = [item for offset in (0, 100, 200) for item in items(offset=offset)]
    assert [(item["rank"], item["metrics"]["balanced_crw"]) for item in listed] == [
        (scores.index(score) + 1, score) for score in scores
    ]
    assert methods(page=3) == [item["method"] for item in listed[200:]]
    assert "The leaderboard ends before this page" in text(page="9" * 50)
