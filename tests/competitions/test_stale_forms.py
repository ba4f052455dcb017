"""A page is opened, someone else saves a change, and then the page is saved."""

import inspect
import io
import pkgutil
import threading
import zipfile
from datetime import UTC, datetime
from importlib import import_module

import pytest
from bs4 import BeautifulSoup
from django import forms
from django.apps import apps
from django.contrib import admin
from django.core.files.base import ContentFile
from django.db import connection

import competitions
from competitions.accounts.models import User
from competitions.catalog.models import Announcement, Competition, Download, FactField, ImageSet, Page, Phase
from competitions.catalog.storage import open_stored, store
from competitions.merging import MergingForm
from competitions.organizing.admin.base import admin_url
from competitions.organizing.admin.forms import EditForm
from competitions.participants import teams
from competitions.submissions.methods import MethodForm
from tests.competitions.cast import WORDS, api_of, make_cast, make_phase, make_team, make_user, truth_file
from tests.competitions.organizing.admin.desk import Desk, text_of

CHANGED = "This was changed after you opened the page. It is now:"
# These add something, or ask for a yes. They show no stored value that saving would write back.
NOT_EDITING = {
    *["BaselineForm", "ClosingForm", "DecisionForm", "ExportForm", "GrantForm", "ImportForm", "JoinForm", "LoginForm"],
    *["EncodingForm", "MailForm", "SignupForm", "StartForm", "TeamForm", "TermsForm", "TokenForm", "UploadForm"],
    *["DisconnectForm", "RuntimeForm"],
    *["PostForm", "QuestionForm", "ReplyForm"],
}


@pytest.fixture
def desk(cast):
    return Desk(cast.organizer)


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def typed(page, name):
    return BeautifulSoup(page.content, "lxml").select_one(f"[name={name}]").get("value")


def zip_of(name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, b"image")
    return ContentFile(content.getvalue(), name="images.zip")


def overall_ranking(cast):
    task = cast.competition.tasks.create(title="Crops", slug="crops", protocol="oov-cropped-words")
    ranking = cast.competition.overall_rankings.create(title="Old", slug="all")
    ranking.set_boards({cast.phase: "", make_phase(task): "oov_crw"})
    return ranking


def method_page(cast, method):
    return f"/c/{cast.competition.slug}/methods/{method.pk}/"


@pytest.fixture
def just_before(monkeypatch):
    """Make a change at the moment at which a request, which has read its rows, calls a function."""

    def arrange(owner, name, change):
        original = getattr(owner, name)

        def late(*args, **options):
            monkeypatch.setattr(owner, name, original)
            change()
            return original(*args, **options)

        monkeypatch.setattr(owner, name, late)

    return arrange


def test_every_form_merges_unless_it_is_known_to_edit_nothing():
    modules = [import_module(found.name) for found in pkgutil.walk_packages(competitions.__path__, "competitions.")]
    classes = {found for module in modules for _, found in inspect.getmembers(module, inspect.isclass)}
    own = {found for found in classes if found.__module__.startswith("competitions.")}
    unguarded = {form for form in own if issubclass(form, forms.BaseForm) and not issubclass(form, MergingForm)}
    assert {form.__name__ for form in unguarded} - NOT_EDITING == set()


def model_admins():
    return [admin.site.get_model_admin(model) for model in apps.get_models() if admin.site.is_registered(model)]


def test_no_admin_falls_back_on_djangos_own_form():
    for model_admin in model_admins():
        has_own_page = type(model_admin).change_view is not admin.ModelAdmin.change_view
        assert has_own_page and (hasattr(model_admin, "edit_form") or issubclass(model_admin.form, MergingForm))


def test_saving_an_untouched_page_changes_nothing_that_was_saved_since(cast, desk):
    own = {"competition": cast.competition, "title": "Old"}
    rows = [
        *[cast.competition, cast.task, cast.phase],
        Page.objects.create(**own, slug="rules", body="One\ntwo"),
        Announcement.objects.create(**own, body="One\r\ntwo\n"),
        Download.objects.create(**own, file=store(zip_of("1.png"))),
        cast.competition.figures.create(title="Old", slug="plot", file=store(zip_of("1.png"))),
        ImageSet.objects.create(**own, archive=store(zip_of("1.png"))),
        cast.competition.fact_fields.create(label="Old", key="size", kind="choice", choices=["Small", "Large"]),
        overall_ranking(cast),
    ]
    edited = {each.model for each in model_admins() if getattr(each, "edit_form", None)}
    assert {type(row) for row in rows} == edited
    for row in rows:
        earlier, name = desk.open(row), "label" if isinstance(row, FactField) else "title"
        desk.fill(row, **{name: "Newer"})
        assert "was saved" in desk.send(earlier).text
        assert getattr(fresh(row), name) == "Newer"


def test_settings_keep_newer_terms_and_organizers_and_switches(cast, desk):
    earlier = desk.open(cast.competition)
    desk.fill(cast.competition, terms="Be fair.", usernames="organizer\noutsider", allow_private_methods=None)
    desk.send(earlier, summary="Read signs.")
    saved = fresh(cast.competition)
    assert (saved.summary, saved.terms, saved.allow_private_methods) == ("Read signs.", "Be fair.", False)
    assert set(saved.organizers.all()) == {cast.organizer, cast.outsider}


def test_removed_organizer_is_not_brought_back(cast, desk):
    desk.fill(cast.competition, usernames="organizer\noutsider")
    earlier = desk.open(cast.competition)
    desk.fill(cast.competition, usernames="organizer")
    desk.send(earlier, usernames="organizer\r\noutsider", summary="Read signs.")
    assert list(cast.competition.organizers.all()) == [cast.organizer]


def test_closed_phase_stays_closed_to_the_second(cast, desk):
    earlier = desk.open(cast.phase)
    desk.post(cast.phase, "close")
    closed_at = fresh(cast.phase).closes_at
    desk.send(earlier, title="Final round")
    assert closed_at
    assert (fresh(cast.phase).title, fresh(cast.phase).closes_at) == ("Final round", closed_at)


def test_conflict_shows_the_newer_value_and_keeps_what_was_typed(cast, desk):
    earlier = desk.open(cast.competition)
    desk.fill(cast.competition, title="<Theirs>")
    conflict = desk.send(earlier, title="Mine", summary="Also mine")
    assert f"{CHANGED} “<Theirs>”." in text_of(conflict)
    assert (typed(conflict, "title"), typed(conflict, "summary")) == ("Mine", "Also mine")
    assert (fresh(cast.competition).title, fresh(cast.competition).summary) == ("<Theirs>", "")

    desk.fill(cast.competition, title="Theirs again")
    second = desk.send(conflict)
    assert f"{CHANGED} “Theirs again”." in text_of(second)
    desk.send(second)
    assert (fresh(cast.competition).title, fresh(cast.competition).summary) == ("Mine", "Also mine")


def test_same_change_on_both_sides_is_no_conflict(cast, desk):
    earlier = desk.open(cast.competition)
    desk.fill(cast.competition, title="Agreed")
    assert "Agreed was saved" in desk.send(earlier, title="Agreed").text


def test_page_shown_again_with_errors_still_keeps_newer_changes(cast, desk):
    earlier = desk.open(cast.competition)
    desk.fill(cast.competition, terms="Be fair.")
    faulty = desk.send(earlier, slug="not a slug", summary="Mine")
    assert "Be fair." in faulty.text
    desk.fill(cast.competition, description="Newest")
    desk.send(faulty, slug="street-signs")
    saved = fresh(cast.competition)
    assert (saved.slug, saved.summary, saved.terms, saved.description) == ("street-signs", "Mine", "Be fair.", "Newest")


def test_field_that_was_settled_meanwhile_is_not_dropped_in_silence(cast, desk):
    earlier = desk.open(cast.phase)
    cast.submit()
    assert "This can no longer be changed." in text_of(desk.send(earlier, is_trial="on"))


def test_task_keeps_newer_options_and_limits(cast, desk):
    cast.task.protocol, cast.task.pk, cast.task.slug = "classification", None, "labels"
    cast.task.save()
    earlier = desk.open(cast.task)
    desk.fill(cast.task, option__id_column="name", limit__upload_megabytes=7)
    desk.send(earlier, title="Pets")
    saved = fresh(cast.task)
    assert (saved.title, saved.options, saved.limits) == ("Pets", {"id_column": "name"}, {"upload_megabytes": 7})


def test_task_keeps_a_newer_protocol(cast, desk):
    cast.phase.delete()
    plain, by_choice = desk.open(cast.task), desk.open(cast.task, protocol="oov-cropped-words")
    desk.send(desk.open(cast.task, protocol="classification"))
    assert f"{CHANGED} scored by classification." in text_of(desk.send(by_choice, title="Mine"))
    desk.send(plain, title="Mine")
    assert (fresh(cast.task).title, fresh(cast.task).protocol) == ("Mine", "classification")


def test_option_that_has_gone_is_not_dropped_in_silence(cast, desk):
    cast.phase.delete()
    desk.send(desk.open(cast.task, protocol="classification"))
    earlier = desk.open(cast.task)
    desk.send(desk.open(cast.task, protocol="oov-cropped-words"))
    assert "A setting that you changed has been removed" in text_of(desk.send(earlier, option__id_column="name"))


def test_corrected_truth_keeps_a_newer_split(cast, desk):
    earlier = desk.open(cast.phase, "truth")
    desk.fill(cast.phase, "truth", split="share", percent="40")
    desk.send(earlier, truth=truth_file(WORDS | {"1": "Zoo"}))
    phase = fresh(cast.phase)
    latest = phase.next_setup or phase.setup
    assert (latest.private_share, latest.truth.number) == (0.4, 2)


def test_truth_does_not_replace_newer_truth_unseen(cast, desk):
    earlier = desk.open(cast.phase, "truth")
    desk.fill(cast.phase, "truth", truth=truth_file(WORDS | {"1": "Zoo"}))
    assert CHANGED in text_of(desk.send(earlier, truth=truth_file(WORDS | {"2": "Bay"})))
    assert cast.phase.truth_versions.count() == 2


def test_upload_does_not_replace_a_newer_file_of_the_same_name_unseen(cast, desk):
    download = Download.objects.create(competition=cast.competition, title="Data", file=store(zip_of("1.png")))
    image_set = ImageSet.objects.create(competition=cast.competition, title="Set", archive=store(zip_of("1.png")))
    for row in (download, image_set):
        earlier = desk.open(row)
        desk.fill(row, upload=zip_of("2.png"))
        conflict = desk.send(earlier, upload=zip_of("3.png"))
        assert f"{CHANGED} images.zip" in text_of(conflict)
        assert "was saved" in desk.send(conflict, upload=zip_of("3.png")).text


def test_image_set_keeps_its_newer_phases(cast, desk):
    image_set = ImageSet.objects.create(competition=cast.competition, title="Set", archive=store(zip_of("1.png")))
    earlier = desk.open(image_set)
    desk.fill(cast.phase, images=image_set.pk)
    desk.send(earlier, title="Renamed")
    assert (fresh(image_set).title, fresh(cast.phase).images) == ("Renamed", image_set)


def test_twins_newer_reveal_is_not_replaced_unseen(cast, desk):
    cast.change_phase(board="hidden")
    twin = make_phase(cast.task, "twin", board="hidden")
    earlier = desk.open(cast.phase)
    reveal = datetime(2090, 1, 1, tzinfo=UTC)
    Phase.objects.filter(pk=twin.pk).update(reveal_at=reveal)
    assert CHANGED in text_of(desk.send(earlier, with_linked="on"))
    assert fresh(twin).reveal_at == reveal


def test_reason_for_a_disqualification_is_not_replaced_unseen(cast, desk):
    earlier = desk.open(cast.team, "disqualify")
    desk.fill(cast.team, "disqualify", reason="Two accounts.")
    assert f"{CHANGED} “Two accounts.”" in text_of(desk.send(earlier, reason="Late."))


@pytest.mark.parametrize("from_overview", [False, True])
def test_approval_does_not_undo_a_newer_refusal(cast, desk, from_overview):
    team = make_team(cast.competition, "Waiting", status="pending")
    earlier = desk.open(cast.competition, "control") if from_overview else desk.open(team)
    form = BeautifulSoup(earlier.content, "lxml").select_one(f"form[action='{admin_url(team, 'decide')}']")
    desk.post(team, "decide")
    reply = desk.post(team, "decide", approve="", **{field["name"]: field.get("value", "") for field in form("input")})
    assert ("Waiting was declined after you opened" in reply.text, fresh(team).status) == (True, "declined")


@pytest.mark.parametrize(
    ("action", "status", "newer", "kept"),
    [("approve", "approved", {}, "declined"), ("decline", "declined", {"approve": ""}, "approved")],
)
def test_decision_on_many_teams_keeps_a_newer_one(cast, desk, action, status, newer, kept):
    decided, waiting = (make_team(cast.competition, name, status="pending") for name in ("Decided", "Waiting"))
    earlier = desk.open("/admin/participants/team/")
    desk.post(decided, "decide", **newer)
    reply = desk.send(earlier, action=action, _selected_action=[decided.pk, waiting.pk])
    assert (fresh(decided).status, fresh(waiting).status) == (kept, status)
    assert f"Decided was {kept} after you opened" in reply.text and f"{status.title()}: 1 team." in reply.text


def test_blocked_user_stays_blocked(cast):
    operator = Desk(make_user("operator", is_staff=True, is_superuser=True))
    earlier = operator.open(cast.organizer)
    operator.fill(cast.organizer, is_active=None, is_staff=None, email="new@example.org")
    operator.send(earlier, username="chair")
    saved = fresh(cast.organizer)
    assert (saved.username, saved.email, saved.is_active, saved.is_staff) == ("chair", "new@example.org", False, False)


def test_private_method_stays_private(cast):
    method, member = cast.submit().method, Desk(cast.participant)
    earlier = member.open(method_page(cast, method))
    member.fill(method_page(cast, method), visibility="private")
    member.send(earlier, authors="The lab")
    assert (fresh(method).authors, fresh(method).visibility) == ("The lab", "private")


def test_team_keeps_its_newer_name(cast):
    member, page = Desk(cast.participant), "/c/signs/team/"
    earlier = member.open(page)
    member.fill(page, name="Renamed")
    member.send(earlier, affiliation="The lab")
    assert (fresh(cast.team).name, fresh(cast.team).affiliation) == ("Renamed", "The lab")


def test_newer_address_stays(cast):
    member = Desk(cast.participant)
    member.client.post("/accounts/reauthenticate/", {"password": "participant-password"})
    earlier = member.open("/accounts/email/")
    member.fill("/accounts/email/", email="new@example.org")
    member.send(earlier)
    assert fresh(cast.participant).email == "new@example.org"


@pytest.mark.parametrize("address", ["/c/signs/team/", "/accounts/email/"])
def test_back_button_does_not_bring_a_form_from_the_cache(cast, address):
    assert "no-store" in Desk(cast.participant).client.get(address)["Cache-Control"]


def test_script_that_sends_no_versions_changes_what_it_names(cast, desk):
    desk.fill(cast.competition, terms="Be fair.", summary="Old", usernames="organizer\noutsider")
    desk.post(cast.competition, "change", title="Scripted", summary="", allow_private_methods="on")
    saved = fresh(cast.competition)
    assert (saved.title, saved.summary, saved.terms, saved.organizers.count()) == ("Scripted", "", "Be fair.", 2)
    # As in any HTML form, a box that is not sent is not ticked.
    assert (saved.allow_private_methods, saved.allow_anonymous_methods) == (True, False)

    method = cast.submit(visibility="private").method
    Desk(cast.participant).client.post(method_page(cast, method), {"authors": "The lab"})
    assert (fresh(method).name, fresh(method).authors, fresh(method).visibility) == ("Reader", "The lab", "private")


def test_change_just_before_the_lock_is_merged_and_the_upload_is_kept(cast, desk, just_before, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    download = Download.objects.create(competition=cast.competition, title="Data", file=store(zip_of("1.png")))
    rows = Download.objects.filter(pk=download.pk)
    just_before(EditForm, "clean", lambda: rows.update(audience="registered"))
    desk.fill(download, upload=ContentFile(b"newer data", name="data.txt"))
    with open_stored(rows.get().file) as file:
        assert (rows.get().audience, file.read()) == ("registered", b"newer data")


def test_change_just_before_the_lock_can_be_a_conflict(cast, desk, just_before):
    just_before(EditForm, "clean", lambda: Competition.objects.update(title="Theirs"))
    assert f"{CHANGED} “Theirs”." in text_of(desk.fill(cast.competition, title="Mine"))
    assert fresh(cast.competition).title == "Theirs"


def test_organizer_added_just_before_the_lock_stays(cast, desk, just_before):
    just_before(EditForm, "clean", lambda: cast.competition.organizers.add(cast.outsider))
    desk.fill(cast.competition, title="Mine")
    assert (fresh(cast.competition).title, cast.competition.organizers.count()) == ("Mine", 2)


def test_split_saved_while_truth_is_on_its_way_stays(cast, desk, just_before):
    other = Desk(cast.organizer)
    earlier = desk.open(cast.phase, "truth")
    just_before(MergingForm, "is_valid", lambda: other.fill(cast.phase, "truth", split="share", percent="40"))
    desk.send(earlier, truth=truth_file(WORDS | {"1": "Zoo"}))
    phase = fresh(cast.phase)
    latest = phase.next_setup or phase.setup
    with open_stored(latest.truth.files.get()) as file:
        assert (latest.private_share, b"Zoo" in file.read()) == (0.4, True)


def test_patch_of_a_team_leaves_what_it_does_not_name(cast, just_before):
    just_before(teams, "change_details", lambda: cast.competition.teams.update(affiliation="The lab"))
    reply = api_of(cast.participant).patch("/api/v1/competitions/signs/team", {"name": "New"}, "application/json")
    assert (reply.json()["name"], fresh(cast.team).affiliation) == ("New", "The lab")


def test_patch_of_a_method_leaves_what_it_does_not_name(cast, just_before):
    method = cast.submit().method
    just_before(MethodForm, "save_if_valid", lambda: cast.team.methods.update(visibility="private"))
    address = f"/api/v1/competitions/signs/methods/{method.pk}"
    reply = api_of(cast.participant).patch(address, {"authors": "The lab"}, "application/json")
    assert (reply.json()["visibility"], fresh(method).visibility) == ("private", "private")
    assert fresh(method).authors == "The lab"


def test_two_saves_at_once_both_count(transactional_db):
    cast = make_cast()
    changes = [{"terms": "Be fair."}, {"summary": "Read signs."}, {"usernames": "organizer\noutsider"}]
    desks = [Desk(cast.organizer) for _ in changes]
    pages = [desk.open(admin_url(cast.competition, "change")) for desk in desks]
    start = threading.Barrier(len(changes))

    def save(desk, page, change):
        start.wait()
        desk.send(page, **change)
        connection.close()

    threads = [threading.Thread(target=save, args=job) for job in zip(desks, pages, changes, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    saved = fresh(cast.competition)
    assert (saved.terms, saved.summary) == ("Be fair.", "Read signs.")
    assert set(saved.organizers.all()) == set(User.objects.filter(username__in=["organizer", "outsider"]))
