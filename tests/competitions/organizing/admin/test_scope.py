"""An organizer reaches their own competitions alone, at a cost that does not grow with the rows."""

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from competitions.accounts.models import User
from competitions.catalog.models import Announcement, Competition, Download, Event, ImageSet, Page, Task, audit
from competitions.organizing.admin.base import admin_url
from competitions.participants.models import Team
from tests.competitions.cast import WORDS, make_phase, make_team, make_user, truth_file
from tests.competitions.organizing.admin.desk import Desk, audit_actions, text_of

SECRETS = ["Signs", "Words", "Home team", "Reader", "participant@", "Secret"]


def registered():
    """Users and events belong to no competition, and are for superusers alone."""
    models = filter(admin.site.is_registered, apps.get_models())
    return [(model, admin.site.get_model_admin(model)) for model in models if model not in (User, Event)]


def model_url(model, view):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}")


def add_rows(cast, name):
    """One more row of each kind."""
    competition = cast.competition
    make_team(competition, name, make_user(name), status="pending")
    cast.submit(method=f"Reader {name}")
    Page.objects.create(competition=competition, title="Secret", slug=name)
    Announcement.objects.create(competition=competition, title="Secret")
    Download.objects.create(competition=competition, title="Secret", file=cast.phase.setup.truth.files.get())
    ImageSet.objects.create(competition=competition, title="Secret")
    competition.figures.create(title="Secret", slug=name, file=cast.phase.setup.truth.files.get())
    competition.fact_fields.create(label="Secret", key=name)
    competition.overall_rankings.create(title="Secret", slug=name)
    competition.runtimes.create(name=f"Secret-{name}", packages="numpy")
    Event.objects.create(title="Secret", slug=name)
    audit(competition.pk, cast.organizer, "Secret")


@pytest.fixture
def stranger(cast):
    """Another competition's organizer."""
    add_rows(cast, "first")
    user = make_user("stranger", is_staff=True)
    own = Competition.objects.create(title="Own", slug="own")
    own.organizers.add(user)
    task = Task.objects.create(competition=own, title="Crops", slug="crops", protocol="oov-cropped-words")
    desk = Desk(user)
    desk.phase = make_phase(task, truth=[truth_file(WORDS | {"1": "Own"})])
    desk.team = make_team(own, "Own team", make_user("member"))
    return desk


def test_every_page_of_a_row_is_not_found_for_another_organizer(cast, stranger):
    for model, model_admin in registered():
        row = model.objects.order_by("pk").first()
        views = [url.name.rpartition("_")[2] for url in model_admin.get_urls() if url.name and url.pattern.converters]
        assert {"change", "delete", "history"} <= set(views)
        for view in views:
            for send in (stranger.client.get, stranger.client.post):
                assert send(admin_url(row, view)).status_code == 404, (model, view)
    assert audit_actions(cast.competition) == ["Secret"]


def test_the_site_has_no_other_pages_than_those_tested_here():
    names = {url.name for url in admin.site.get_urls() if getattr(url, "name", None)}
    assert names == {"index", "login", "logout", "jsi18n", "app_list"}


def test_no_list_or_form_shows_another_organizers_rows(cast, stranger):
    pages = ["/admin/", "/admin/catalog/", "/admin/accounts/user/", "/admin/accounts/", "/admin/catalog/event/"]
    for model, _ in registered():
        listing, adding = model_url(model, "changelist"), model_url(model, "add")
        pages += [listing, f"{listing}?competition={cast.competition.pk}"]
        pages += [f"{adding}?competition={cast.competition.pk}&task={cast.task.pk}"]
    addresses = [*pages, f"/admin/submissions/submission/?team={cast.team.pk}&q=e"]
    addresses += [admin_url(stranger.phase, "change"), admin_url(stranger.team, "grant")]
    addresses += [f"{admin_url(stranger.team, 'move')}?member={stranger.team.members.get().pk}"]
    for address in addresses:
        content = stranger.open(address).content.decode()
        assert [secret for secret in SECRETS if secret in content] == [], address


def test_another_organizers_rows_cannot_be_named_in_a_form_or_an_action(cast, stranger):
    refused = "Select a valid choice"
    assert refused in text_of(stranger.fill(stranger.phase, images=ImageSet.objects.get().pk))
    assert refused in text_of(stranger.fill(stranger.team, "grant", phase=cast.phase.pk, reason="None"))
    moving = stranger.open(stranger.team, "move", member=stranger.team.members.get().pk)
    assert refused in text_of(stranger.send(moving, to=cast.team.pk))
    assert stranger.open(stranger.team, "move", member=cast.team.members.get().pk).status_code == 404
    assert stranger.post(stranger.phase, "download", file=cast.phase.setup.truth.files.get().pk).status_code == 404
    assert stranger.post(stranger.team.competition, "retry", phase=cast.phase.pk).status_code == 404
    stranger.client.post("/admin/participants/team/", {"action": "decline", "_selected_action": cast.team.pk})
    assert Team.objects.get(pk=cast.team.pk).status == "approved"


def test_djangos_own_pages_work_in_the_sites_frame(cast):
    desk = Desk(make_user("operator", is_staff=True, is_superuser=True))
    assert "Users" in text_of(desk.open("/admin/"))
    for view in ("change", "password", "history", "delete"):
        assert "rival" in text_of(desk.open(f"/admin/accounts/user/{cast.rival.pk}/{view}/"))
    password = "a long enough phrase"
    desk.fill("/admin/accounts/user/add/", username="new", password1=password, password2=password)
    assert User.objects.get(username="new").check_password(password)


def test_a_participant_is_kept_out(cast):
    assert Desk(cast.participant).open(cast.competition, "control").status_code == 403


@pytest.mark.parametrize("key", ["x", "9" * 30, "-1"])
def test_a_malformed_key_is_not_found(desk, key):
    assert desk.open("/admin/participants/team/", competition=key).status_code == 404
    assert desk.open("/admin/catalog/phase/add/", task=key).status_code == 404


def test_query_counts_do_not_grow_with_the_rows(cast, desk):
    addresses = ["/admin/", admin_url(cast.competition, "control")]
    addresses += [f"{model_url(model, 'changelist')}?competition={cast.competition.pk}" for model, _ in registered()]

    def query_count(address):
        with CaptureQueriesContext(connection) as queries:
            assert desk.open(address).status_code == 200
        return len(queries)

    add_rows(cast, "first"), cast.submit(by=cast.rival)
    few = {address: query_count(address) for address in addresses}
    for name in ("second", "third", "fourth"):
        add_rows(cast, name)
        make_phase(Task.objects.create(competition=cast.competition, slug=name, protocol=cast.task.protocol))
    assert {address: query_count(address) for address in addresses} == few
