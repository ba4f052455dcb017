import csv
import io
import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection
from django.utils import timezone

from benchmarks.inputs.entries import fill_phase
from competitions.catalog.models import lock_competition
from competitions.leaderboards import exports
from competitions.submissions.models import Method
from tests.competitions.cast import browser_of
from tests.competitions.leaderboards.reading import PAGE, hours, items, use_split_phase

FILES = ["export.csv", "export.json", "export.tex"]
FILES += [f"plots/{name}.svg" for name in ("intervals", "contrast", "history")]
WARNING = "full view, not for publication"


def download(user, file, **query):
    return browser_of(user).get(PAGE + file, query)


def text(user, file, **query):
    return download(user, file, **query).getvalue().decode("utf-8-sig")


def csv_rows(user, **query):
    return list(csv.DictReader(io.StringIO(text(user, "export.csv", **query))))


@pytest.fixture
def frozen(cast):
    cast.submit("1", by=cast.rival, method="Zebra", visibility="anonymous")
    cast.change_phase(board="frozen", freeze_at=hours(0))
    cast.submit("1245", method="Latecomer")
    return cast


def test_organizer_downloads_the_very_file_that_a_stranger_does(frozen):
    for file in FILES:
        own, public = download(frozen.organizer, file), download(None, file)
        assert (own.status_code, own["Content-Disposition"]) == (200, public["Content-Disposition"])
        assert own.getvalue() == public.getvalue(), file


def test_full_view_says_so_in_the_file_and_its_name_and_marks_anonymous_methods(frozen):
    def full(file):
        return text(frozen.organizer, file, view="full")

    for file in FILES:
        assert "full-view" in download(frozen.organizer, file, view="full")["Content-Disposition"]
        assert download(frozen.participant, file, view="full").status_code == 404
    rows = csv_rows(frozen.organizer, view="full")
    assert [(row["method"], row["anonymous"]) for row in rows] == [("Latecomer", "False"), ("Zebra", "True")]
    assert (float(rows[1]["oov_crw"]), WARNING in rows[1]["view"]) == (pytest.approx(100 / 3), True)
    document = json.loads(full("export.json"))
    assert (document["view"], [item["anonymous"] for item in document["items"]]) == ("full", [False, True])
    assert all(part in full("export.tex") for part in (WARNING, r"\raggedright Latecomer &", r"{\textdagger} Zebra &"))
    for plot in FILES[3:]:
        assert (WARNING in full(plot), "† Zebra" in full(plot), "† Latecomer" in full(plot)) == (True, True, False)


@pytest.mark.parametrize("secret", ["hidden", "private split"])
def test_board_that_the_public_cannot_see_is_downloaded_only_as_the_full_view(cast, secret):
    use_split_phase(cast)
    cast.change_phase(board="hidden" if secret == "hidden" else "live")
    cast.submit()
    query = {"subset": "public" if secret == "hidden" else "private"}

    assert {download(cast.organizer, file, **query).status_code for file in FILES} == {404}
    assert {download(cast.organizer, file, view="full", **query).status_code for file in FILES} == {200}
    page, full_page = (text(cast.organizer, "", view=view, **query) for view in ("", "full"))
    assert ("export.csv" in page, "plots/" in page, "Switch to the full view" in page) == (False, False, True)
    address = f"?phase=final&amp;subset={query['subset']}&amp;ranking=balanced_crw&amp;view=full"
    assert all(file + address in full_page for file in FILES)


def test_draft_is_downloaded_as_the_public_will_see_it(frozen):
    frozen.competition.published = False
    frozen.competition.save()
    assert [row["method"] for row in csv_rows(frozen.organizer)] == ["Anonymous method"]
    assert download(None, "export.csv").status_code == 404


@pytest.mark.parametrize("count", [0, 6, 7])
def test_pieces_of_an_export_join_up(cast, count, monkeypatch):
    monkeypatch.setattr(exports, "ROWS_PER_READ", 3)
    fill_phase(cast.phase, count)
    document, listed = json.loads(text(None, "export.json")), items()

    assert (document["items"], document["count"], document["view"]) == (listed, count, "public")
    assert [int(row["submission"]) for row in csv_rows(None)] == [item["submission"] for item in listed]
    # The columns take two tabulars.
    assert text(None, "export.tex").count("Generated method") == 2 * count


def test_export_holds_few_rows_in_memory_and_is_sent_without_the_database(cast, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(exports, "ROWS_PER_READ", 20, raising=False)
    fill_phase(cast.phase, 1500)
    download(None, "export.json")
    cast.competition.save()
    tracemalloc.start()
    reply = download(None, "export.json")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    with django_assert_num_queries(0):
        assert len(json.loads(reply.getvalue())["items"]) == 1500
    assert peak < 1500 * 600


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("step", "row_count"), [("rank_ranges", 0), ("rows_at", 4)])
def test_export_is_the_board_of_one_moment(cast, monkeypatch, step, row_count):
    fill_phase(cast.phase, 4)
    take_step = getattr(exports, step)

    def hide_all():
        with lock_competition(cast.competition.pk):
            Method.objects.update(visibility="private")
        connection.close()

    def after_a_change(*arguments):
        writer = threading.Thread(target=hide_all)
        writer.start()
        writer.join()
        return take_step(*arguments)

    monkeypatch.setattr(exports, step, after_a_change)
    assert [row["method"][:9] for row in csv_rows(None)] == ["Generated"] * row_count
    assert csv_rows(None) == []


@pytest.mark.django_db(transaction=True)
def test_readers_share_one_file_which_a_change_replaces(cast, monkeypatch, settings, tmp_path):
    method, written, rows_at = cast.submit(method="Zebra").method, [], exports.rows_at
    settings.CACHE_FOLDER = tmp_path
    monkeypatch.setattr(exports, "rows_at", lambda *arguments: written.append(1) or rows_at(*arguments))

    def read(_):
        with closing(connection):
            return download(None, "export.csv").getvalue()

    def kept():
        return [content for path in tmp_path.iterdir() if (content := path.read_bytes())]

    with ThreadPoolExecutor(6) as readers:
        (file,) = set(readers.map(read, range(6)))
    assert (b"Zebra" in file, kept(), len(written)) == (True, [file], 1)

    method.visibility = "anonymous"
    method.save()
    file = download(None, "export.csv").getvalue()
    assert (b"Zebra" in file, kept()) == (False, [file])


def test_kept_export_follows_a_reveal_that_changes_no_revision(frozen, monkeypatch):
    frozen.change_phase(reveal_at=hours(1))
    assert len(csv_rows(None)) == 1
    later = hours(2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert len(csv_rows(None)) == 2
