"""`rubric archive`: what the folder holds, and that it needs no server."""

import csv
from urllib.parse import urlsplit

import pytest
from click import ClickException
from django.core.files.base import ContentFile
from lxml import html

from competitions.catalog.models import Competition
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from competitions.discussion import posting
from competitions.organizing.history.importing import import_entries
from competitions.organizing.static_site.addresses import FileNames, Scope
from competitions.organizing.static_site.writing import write_site
from competitions.participants.access import Viewer
from competitions.submissions.facts import attach_pdfs
from tests.competitions.cast import SEED, drain, make_phase
from tests.competitions.secrecy.world import MARKUP, STRANGER, make_world
from tests.competitions.submissions.uploads import in_minutes


def archive(competition, folder, *, most_entries=1000, with_data=False):
    scope = Scope(Competition.objects.get(pk=competition.pk), most_entries=most_entries, with_data=with_data)
    write_site(scope, folder)
    return scope


def faults_in(folder):
    """Whatever would need a server, and each file that no link from the front page leads to."""
    faults, reached, waiting = [], {folder / "index.html"}, [folder / "index.html"]
    while waiting:
        file = waiting.pop()
        page = html.fromstring(file.read_text())
        faults += [f"{file}: {found.tag}" for found in page.xpath("//form | //input[not(@readonly)] | //iframe")]
        for link in page.xpath("//@href | //@src | //@srcset"):
            address = urlsplit(link)
            if address.scheme == "data" or not address.path or (address.scheme and link.getparent().tag == "a"):
                continue
            target = (file.parent / address.path).resolve()
            if address.netloc or address.query or not (target.is_file() and target.is_relative_to(folder)):
                faults.append(f"{file}: {link}")
            elif target not in reached:
                reached.add(target)
                waiting += [target] if target.suffix == ".html" else []
    return faults + [f"{file} is not linked" for file in folder.rglob("*") if file.is_file() and file not in reached]


def test_archive_holds_all_that_a_stranger_sees_of_pages_and_boards_and_no_secret(db, tmp_path):
    world = make_world()
    archive(world.rows["competition"], tmp_path, with_data=True)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    text = "\n".join(f"{file} {file.read_text(errors='replace')}" for file in files).lower()
    found = {secret for secret in world.secrets if secret.text in text}
    assert [secret.meaning for secret in found if STRANGER not in secret.readers] == []
    public = {"body of a public page", "content of a public download", "body of a public question", "live score"}
    assert public <= {secret.meaning for secret in found}
    assert [file for file in files if file.suffix in (".html", ".svg") and MARKUP in file.read_text()] == []
    assert faults_in(tmp_path) == []


def test_every_ranking_and_page_of_a_board_is_written_once_with_its_exports(cast, tmp_path):
    rows = "".join(f"Équipe {number},M{number},2019-01-01,{number / 2},{99 - number / 2}\n" for number in range(101))
    table = ContentFile(f"team,method,date,balanced_crw,oov_crw\n{rows}".encode(), name="old.csv")
    import_entries(cast.competition, table, actor=cast.organizer, phase=cast.phase)
    drain()
    scope = archive(cast.competition, tmp_path, most_entries=2)
    boards = tmp_path / "words" / "leaderboard"
    methods = {
        file.name: html.parse(file).xpath("//tbody//th/descendant::bdi[1]/text()") for file in boards.glob("*.html")
    }
    assert {name: (len(names), names[0]) for name, names in methods.items()} == {
        "test-balanced_crw-public.html": (100, "M100"),
        "2-test-balanced_crw-public.html": (1, "M0"),
        "test-oov_crw-public.html": (100, "M0"),
        "2-test-oov_crw-public.html": (1, "M100"),
    }
    assert "Équipe 100" in (boards / "test-balanced_crw-public.html").read_text()
    assert [len(list(csv.DictReader(file.read_text().splitlines()))) for file in boards.glob("*.csv")] == [101, 101]
    assert (len(list(tmp_path.glob("submissions/*"))), len(scope.left_out_entries)) == (2, 99)
    assert faults_in(tmp_path) == []


def test_both_splits_are_written_after_the_reveal(cast, tmp_path):
    final = make_phase(cast.task, "final", split=Split(share=0.5, seed=SEED))
    cast.submit(phase=final)
    final.closes_at = final.reveal_at = in_minutes(0)
    final.save()
    archive(cast.competition, tmp_path)
    assert {file.stem.rpartition("-")[2] for file in tmp_path.glob("words/leaderboard/final-*.html")} == {
        "public",
        "private",
    }


def test_public_methods_report_is_kept(cast, tmp_path):
    entry = cast.submit(visibility="public")
    cast.competition.fact_fields.create(label="Report", key="report", kind="pdf", on_leaderboard=True)
    entry.facts = {"report": "paper.pdf"}
    entry.save(update_fields=["facts"])
    attach_pdfs(entry, ["report"], [store(ContentFile(b"%PDF-1.7", name="paper.pdf"))])
    archive(cast.competition, tmp_path)
    assert [file.read_bytes() for file in tmp_path.rglob("*.pdf")] == [b"%PDF-1.7"]


def test_links_that_people_typed_bring_in_nothing_else(cast, tmp_path):
    Competition.objects.create(title="Another one", slug="other", published=True)
    links = ["/c/other/", "/admin/", "/api/v1/competitions/signs", "/nothing", "http://[", "/static/../healthz"]
    links += ["/c/signs/words/leaderboard/?view=1", "/c/signs/words/leaderboard/?phase=test"]
    body = " ".join(f"[word](<{link}>)" for link in [*links, "https://example.org/paper"])
    posting.ask(Viewer(cast.participant, cast.competition), title="Links", body=body)
    cast.competition.downloads.create(title="Data", file=store(ContentFile(b"Large", name="data.zip")))
    scope = archive(cast.competition, tmp_path)
    [thread] = tmp_path.glob("questions/signs/*/index.html")
    [board] = tmp_path.glob("words/leaderboard/*balanced*.html")
    kept = html.parse(thread).xpath("//article/div//a[not(starts-with(@href, 'http://'))]/@href")
    assert kept == [f"../../../words/leaderboard/{board.name}", "https://example.org/paper"]
    assert not [file for file in tmp_path.rglob("*.html") if "Another one" in file.read_text()]
    assert (len(scope.left_out_downloads), list(tmp_path.rglob("*.zip")), faults_in(tmp_path)) == (1, [], [])


def test_folder_with_files_is_refused_and_so_is_a_draft(cast, tmp_path):
    (tmp_path / "index.html").write_text("Mine")
    with pytest.raises(ClickException, match="is not empty"):
        archive(cast.competition, tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Mine"]
    Competition.objects.update(published=False)
    with pytest.raises(ClickException, match="is not published"):
        archive(cast.competition, tmp_path / "new")


def test_interrupted_archive_leaves_nothing(cast, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_site(Scope(cast.competition, most_entries=0, with_data=False), tmp_path, on_file=interrupt)
    assert list(tmp_path.iterdir()) == []


def test_competition_that_changes_during_the_run_gives_no_archive(cast, tmp_path):
    with pytest.raises(ClickException, match="signs changed meanwhile"):
        write_site(Scope(cast.competition, most_entries=0, with_data=False), tmp_path, on_file=cast.competition.save)
    assert list(tmp_path.iterdir()) == []


def test_names_differ_on_any_file_system_and_stay_in_the_folder():
    names = FileNames("/c/signs/")
    pages = [names.add(f"/c/signs/{path}", is_page=True) for path in ("pages/Rules/", "pages/rules/", "?a=..%2F..")]
    assert pages == ["pages/rules/index.html", "pages/rules/index-2.html", "file.html"]
    assert names.add("/c/signs/downloads/1/", is_page=False, attachment="../My Data.tar.gz") == (
        "downloads/1/my-data.tar.gz"
    )


def test_page_is_written_once_however_its_address_is_spelled(cast, tmp_path):
    viewer, entry = Viewer(cast.participant, cast.competition), cast.submit(visibility="public")
    thread = posting.ask(viewer, title="Links", body="First").thread
    pages = {"questions/signs": thread.pk, "submissions": entry.pk}
    links = [f"[here](/{folder}/{zeros}{number}/)" for folder, number in pages.items() for zeros in ("0", "%300")]
    posting.reply(viewer, thread, body=" ".join(links))
    archive(cast.competition, tmp_path)
    assert [len(list(tmp_path.glob(f"{folder}/*/index.html"))) for folder in pages] == [1, 1]
    [file] = tmp_path.glob("questions/signs/*/index.html")
    assert len(html.parse(file).xpath("//a[text()='here']")) == 4
