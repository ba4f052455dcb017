"""Every route that the walk knows: how to call it, and who may change something there.

A new route needs a line in `known_routes`. If it can show a new kind of secret, plant one in world.py.
"""

import re
from dataclasses import dataclass, field
from itertools import product

from django.core.files.base import ContentFile
from django.urls import URLResolver, get_resolver

from competitions.organizing.admin.base import admin_url
from tests.competitions.cast import browser_of
from tests.competitions.organizing.test_logo import picture_file
from tests.competitions.secrecy.divisions import BOARD_QUERIES, division_routes
from tests.competitions.secrecy.world import (
    EVERYONE,
    INSIDERS,
    OTHER_ORGANIZER,
    OWNER,
    PARTICIPANT,
    RIVAL,
    SIGNED_IN,
    words_file,
    zipped,
)
from tests.competitions.submissions.test_resuming import announcing
from tests.evaluation.programs.containers import image

PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
TEAMS = {PARTICIPANT, RIVAL}
TEAMLESS = {OWNER, OTHER_ORGANIZER}
ORGANIZERS = TEAMLESS


@dataclass(frozen=True)
class Route:
    # By verb, what is sent beside a GET: one body or a list of them.
    sends: dict = field(default_factory=dict)
    # Exactly those for whom some call changes the database.
    writers: set = field(default_factory=set)
    queries: tuple = ("",)
    # In place of `parameter_values`.
    values: dict = field(default_factory=dict)
    # In place of a pattern that is a regular expression.
    path: str = ""
    headers: dict = field(default_factory=dict)


def site_patterns(resolver=None, prefix="/", namespace=""):
    """Pairs of a route's name, or its pattern if it has none, and its pattern."""
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from site_patterns(entry, pattern, namespace + (f"{entry.namespace}:" if entry.namespace else ""))
        else:
            yield (namespace + entry.name if entry.name else pattern), pattern


def addresses(pattern, route, values):
    pattern, values = route.path or pattern, values | route.values
    template = PARAMETER.sub("{}", pattern)
    combinations = product(*(values[name] for name in PARAMETER.findall(pattern)))
    return [f"{template.format(*chosen)}?{query}" for chosen in combinations for query in route.queries]


def parameter_values(world):
    entries = [entry.pk for entry in world.entries.values()]
    return {
        "competition": ["signs", "draft"],
        "task": ["words"],
        "slug": world.rows["competition"].pages.values_list("slug", flat=True),
        "download": world.rows["competition"].downloads.values_list("pk", flat=True),
        "method": world.rows["team"].methods.values_list("pk", flat=True),
        "code": ["wrong", world.open_team.invitation_code],
        "token": world.users[PARTICIPANT].tokens.values_list("pk", flat=True)[:1],
        "submission": entries,
        "certificate": ["wrong", *(certificate.code for certificate in world.certificates.values())],
        "second": [world.rival_entry.pk],
        "other": [world.rival_entry.pk],
        "number": [0],
        "suffix": ["csv", "json", "tex"],
        "name": ["intervals", "contrast", "history"],
        "provider_id": ["none"],
    }


def known_routes(world):
    routes = _competition_routes(world) | _thread_routes(world) | _entry_routes(world) | _account_routes(world)
    routes |= division_routes(world, Route, TEAMS)
    return routes | _admin_routes(world) | _organizer_api_routes(world)


def _posted(body=None, writers=(), **rest):
    return Route({"POST": {} if body is None else body}, set(writers), **rest)


def _each(names, route):
    return dict.fromkeys(names.split(), route)


def _competition_routes(world):
    phases = tuple(f"phase={slug}" for slug in world.phases)
    boards = (*phases, "phase=split&subset=private", *BOARD_QUERIES)
    upload = {"method": "New", "files": words_file("x", "x")}
    tus = announcing(10)
    team = {"name": "Renamed"}
    members = {"username": ["rival", "nobody"]}
    joining = _posted(team, SIGNED_IN, values={"competition": ["signs", "draft", "other"]})
    return {
        **_each("healthz home competition logo page terms downloads download task", Route()),
        "preview": _posted({"text": "$x$"}),
        "calendar": Route(),
        "event": Route(values={"event": ["conference"]}),
        "figure": Route(values={"figure": ["public", "registered", "unreleased", "banner"]}),
        "no_such_route": Route(path="/api/v1/nothing"),
        **_each("api:api-root api:openapi-json api:me api:list_competitions api:read_competition", Route()),
        **_each("api:list_downloads api:fetch_download api:list_methods api:quota api:fact_sheet", Route()),
        **_each("join api:join_competition", joining),
        # The competition's own organizer cannot enter a ranked team.
        **_each("team_invitation api:accept_invitation", _posted({"accept_terms": True}, {OTHER_ORGANIZER})),
        "team": _posted(team, TEAMS),
        **_each("api:read_team api:change_team", Route({"PATCH": team}, TEAMS)),
        **_each("renew_invitation api:renew_invitation leave api:leave_team", _posted(writers=TEAMS)),
        # Nobody there has a junior teammate, so a removal would be that of a rival.
        "remove_member": _posted(values=members),
        "api:remove_member": Route({"DELETE": {}}, values=members),
        **_each("rejoin api:rejoin_team", _posted()),
        "method": _posted({"name": "Renamed", "visibility": "private"}, {PARTICIPANT}),
        "api:edit_method": Route({"PATCH": {"authors": "Changed"}}, {PARTICIPANT}),
        "api:trial_data": Route(
            queries=("", "phase=test", "phase=kept", "phase=offered"), values={"task": ["words", "programs"]}
        ),
        **_each("sample api:sample", Route(queries=phases)),
        **_each("submit api:submit", _posted(upload, TEAMS, queries=("phase=hidden", "phase=unopened"))),
        **_each("start_upload api:start_upload", _posted(writers=TEAMS, queries=phases, headers=tus)),
        "start_admin_upload": _posted(writers=ORGANIZERS, headers=tus),
        # Who may touch an upload that exists is in test_resuming.py.
        **_each("upload api:upload", Route({"PATCH": {}, "DELETE": {}}, values={"upload": ["none"]}, headers=tus)),
        # A check starts a process, so it is sent where only the owner gets that far.
        **_each("check api:check", _posted(upload, queries=("phase=unopened",))),
        **_each("leaderboard leaderboard-embed api:leaderboard", Route(queries=boards)),
        **_each("leaderboard-export leaderboard-plot", Route(queries=boards, values={"competition": ["signs"]})),
    }


def _thread_routes(world):
    values = {"thread": [thread.pk for thread in world.threads.values()], "post": [1, 2]}
    own = values | {"competition": ["signs"]}
    post = {"title": "New", "body": "New"}
    mailed_code = world.threads["private"].subscriptions.get(user=world.users[PARTICIPANT]).code
    return {
        "threads": Route(queries=("", "search=zq")),
        "ask": _posted(post, SIGNED_IN),
        "thread": _posted(post, TEAMS | {OWNER}, values=values),
        "follow_thread": _posted(writers=SIGNED_IN, values=own),
        **_each("moderate_thread moderate_post", _posted({"decision": "show"}, {OWNER}, values=own)),
        **_each("edit_post delete_post", _posted(post, TEAMS, values=own)),
        "unsubscribe": _posted(writers=EVERYONE, values={"code": ["wrong", mailed_code]}),
    }


def _entry_routes(world):
    ticks = [f"entry={world.entries[name].pk}" for name in ("hidden", "private")]
    scored = [entry.pk for name, entry in world.entries.items() if name not in ("queued", "failed")]
    subsets = Route(queries=("", "subset=private"), values={"submission": scored, "first": scored})
    # These routes go by an entry's team alone, whatever its board shows.
    few = {"submission": [world.entries[name].pk for name in ("queued", "split", "run", "draft")]}
    downloads = "submission_receipt submission_files submission_log submission_output"
    return {
        **_each("submission api:read_submission", Route()),
        **_each(f"submission_progress {downloads}", Route(values=few)),
        **_each("api:receipt api:download_upload api:download_log api:download_output", Route(values=few)),
        **_each("submission_cancel api:cancel", _posted(writers=INSIDERS, values=few)),
        **_each("submission_stop api:stop", _posted(values=few)),
        "submission_again": _posted({"encoding": "gbk"}, values=few),
        "submission_final": _posted({"pick": ""}, {PARTICIPANT}, values=few),
        "api:final": Route({"PUT": {}, "DELETE": {}}, {PARTICIPANT}, values=few),
        "certificate": Route(),
        "compare": Route(queries=("&".join(ticks), *ticks)),
        **_each("comparison api:comparison result result-gallery result-files result-detailed", subsets),
        "result-sample": subsets,
        "result-image": Route(queries=subsets.queries, values=subsets.values | {"name": ["picture", "thumbnail"]}),
    }


def _account_routes(world):
    password = {"password1": "a long new password", "password2": "a long new password"}
    # Sign-in by code, OpenID Connect and second factors are off or not set up for these people.
    inert = """
        account_email_verification_sent account_inactive account_reauthenticate account_set_password
        account_request_reauthentication_code account_confirm_reauthentication_code account_confirm_login_code
        account_reset_password_done account_reset_password_from_key_done account_logout account_login
        mfa_index mfa_authenticate mfa_reauthenticate mfa_activate_totp mfa_deactivate_totp mfa_view_recovery_codes
        mfa_generate_recovery_codes mfa_download_recovery_codes socialaccount_login_cancelled
        socialaccount_login_error socialaccount_signup socialaccount_connections /accounts/social/login/cancelled/
        /accounts/social/login/error/ /accounts/social/signup/ /accounts/social/connections/
    """
    providers = ["login", "login/callback", "logout", "logout/callback", "logout/backchannel"]
    provider_names = ["login", "callback", "logout", "logout_callback", "backchannel_logout"]
    participant = world.users[PARTICIPANT]
    return {
        **_each(inert, Route()),
        **{
            f"openid_connect_{name}": Route(path=f"/accounts/oidc/none/{ending}/")
            for name, ending in zip(provider_names, providers, strict=True)
        },
        "tokens": _posted({"name": "New"}, SIGNED_IN),
        "revoke_token": _posted(writers={PARTICIPANT}),
        "delete_account": _posted({"username": "rival"}, {RIVAL}),
        "account_email": _posted({"email": "new@example.org"}, SIGNED_IN),
        "account_signup": _posted({"username": "new", "email": "new@example.org", **password}, EVERYONE - SIGNED_IN),
        "account_change_password": _posted({"oldpassword": "rival-password", **password}, {RIVAL}),
        "account_reset_password": _posted({"email": "nobody@example.org"}),
        "account_confirm_email": Route(path="/accounts/confirm-email/wrong/"),
        "account_reset_password_from_key": _posted(password, path=f"/accounts/password/reset/key/{participant.pk}-no/"),
    }


def _admin_routes(world):
    """Every address names a row of the owner's competition."""
    rows, routes = world.rows, {}
    parents = f"competition={rows['competition'].pk}&task={rows['task'].pk}&protocol={rows['task'].protocol}"
    edits = {
        "catalog_competition": _retitled(world, "competition") | {"slug": "changed", "template": "blank"},
        "catalog_task": _retitled(world, "task") | {"slug": "changed"},
        "catalog_phase": _retitled(world, "phase") | {"slug": "changed"},
        "catalog_page": _retitled(world, "page") | {"slug": "changed"},
        "catalog_announcement": _retitled(world, "announcement"),
        "catalog_download": _retitled(world, "download") | {"upload": ContentFile(b"New", name="new.txt")},
        "catalog_imageset": {"title": "Changed", "upload": zipped("new.zip", {"s1.png": b""})},
        "catalog_factfield": {"label": "Changed", "key": "changed", "kind": "text", "position": 0},
        "catalog_figure": _retitled(world, "figure") | {"slug": "changed", "upload": picture_file()},
        "catalog_event": None,
        "catalog_overallranking": _retitled(world, "overallranking") | {"slug": "changed"},
        "catalog_runtime": None,
        "catalog_auditentry": None,
        "participants_team": None,
        "submissions_submission": None,
        "accounts_user": None,
    }
    for model, edit in edits.items():
        app, name = model.split("_")
        values, editors = {"object_id": [rows[name].pk]}, {OWNER} if edit else set()
        deleters = (
            {OWNER}
            if name in ("page", "figure", "announcement", "download", "factfield", "overallranking", "runtime")
            else set()
        )
        routes |= {
            f"admin:{model}_changelist": Route(queries=("", f"competition={rows['competition'].pk}")),
            f"admin:{model}_add": _posted(edit, ORGANIZERS if name == "competition" else editors, queries=(parents,)),
            f"admin:{model}_change": _posted(edit, editors, values=values),
            f"admin:{model}_delete": _posted({"post": "yes"}, deleters, values=values),
            f"admin:{model}_history": Route(values=values),
            f"/admin/{app}/{name}/<path:object_id>/": Route(values=values),
        }
    new_runtime = {"name": "new", "upload": ContentFile(image({"a": ""}), name="new.tar")}
    routes["admin:catalog_runtime_add"] = _posted(new_runtime, {OWNER}, queries=(parents,))
    for name, (body, writers, query) in _admin_acts(world).items():
        routes[f"admin:{name}"] = _posted(
            body, writers, queries=(query,), values={"key": [rows[name.split("_")[1]].pk]}
        )
    entries = {"object_id": [entry.pk for entry in world.entries.values()]}
    declining = {"action": "decline", "confirmed": "", "_selected_action": rows["team"].pk}
    reported = {"key": [world.entries["reported"].pk]}
    disqualified = {"key": [world.entries["disqualified"].pk]}
    return routes | {
        **_each("admin:index admin:login admin:logout admin:jsi18n admin:catalog_competition_import", Route()),
        "admin:app_list": Route(path="/admin/catalog/"),
        "/admin/(?P<url>.*)$": Route(path="/admin/nothing"),
        "admin:auth_user_password_change": Route(values={"id": [rows["user"].pk]}),
        "admin:submissions_submission_change": Route(values=entries),
        "admin:submissions_submission_import": _posted(_old_scores(), {OWNER}, queries=(parents,)),
        "admin:submissions_submission_edit": _posted({"name": "Renamed"}, {OWNER}, values=reported),
        "admin:submissions_submission_remove": _posted({}, {OWNER}, values=reported),
        "admin:submissions_submission_handover": _posted({"to": world.open_team.pk}, {OWNER}, values=reported),
        "admin:submissions_submission_reinstate": _posted({}, {OWNER}, values=disqualified),
        "admin:participants_team_changelist": _posted(declining, {OWNER}, queries=("", "q=example.org")),
    }


def _organizer_api_routes(world):
    owner, own = {OWNER}, {"competition": ["signs"]}
    rescored = world.phases["rescored"]
    phase = own | {"phase": ["live"]}
    rescoring = own | {"phase": [rescored.slug], "setup": [rescored.next_setup_id]}
    waiting = own | {"team": [world.rows["competition"].teams.get(status="pending").pk]}
    return {
        **_each("api:list_teams api:list_entries", Route()),
        **_each("api:approve_team api:decline_team", _posted(writers=owner, values=waiting)),
        "api:import_history": _posted(_old_scores(), owner, values=own),
        "api:download_entries": _posted(writers=owner),
        "api:download_entry": Route(writers=owner, values={"submission": [world.entries["split"].pk]}),
        "api:read_scoring": Route(values={"phase": ["live", "split", "unopened", rescored.slug]}),
        "api:upload_truth": _posted({"truth": words_file("x", "x", samples=list("abcd"))}, owner, values=phase),
        "api:start_rescoring": _posted(writers=owner, values=own | {"phase": ["hidden"]}),
        "api:preview_rescoring": Route(values=rescoring),
        **_each(
            "api:switch_scores api:discard_rescoring api:retry_rescoring", _posted(writers=owner, values=rescoring)
        ),
    }


def _old_scores():
    return {"file": ContentFile("team,method,date,oov_crw\nA,M,2019-01-01,5", name="old.csv"), "phase": "words/live"}


def _retitled(world, name):
    """A row's form as its owner is shown it, under another title."""
    form = browser_of(world.users[OWNER]).get(admin_url(world.rows[name], "change")).context["form"]
    return {field.html_name: field.value() for field in form if field.value() is not None} | {"title": "Changed"}


def _admin_acts(world):
    """By name: what is posted, who changes something by it, and the query."""
    rows, owner, nobody = world.rows, {OWNER}, set()
    truth = rows["phase"].setup.truth.files.get()
    grant, _ = rows["team"].grants.get_or_create(phase=rows["phase"], reason="Unused")
    letter = {"audience": "registered", "subject": "News", "body": "News"}
    return {
        "catalog_competition_control": ({}, nobody, ""),
        "catalog_competition_publish": ({}, owner, ""),
        "catalog_competition_invitation": ({}, owner, ""),
        "catalog_competition_retry": ({}, owner, ""),
        "catalog_competition_export": ({"with_truth": "on", "with_data": "on"}, owner, ""),
        "catalog_competition_archive": ({}, owner, ""),
        "catalog_competition_mail": (letter, owner, ""),
        "catalog_competition_report": ({}, nobody, ""),
        "catalog_competition_teams": ({}, owner, ""),
        "catalog_competition_certificates": ({"withdraw": next(iter(world.certificates))}, owner, ""),
        "catalog_competition_addresses": ({}, owner, ""),
        "catalog_imageset_report": ({}, nobody, ""),
        "catalog_runtime_retry": ({}, owner, ""),
        "catalog_imageset_scan": ({}, owner, ""),
        "catalog_phase_truth": ({"split": "none"}, owner, ""),
        "catalog_phase_download": ({"file": truth.pk}, owner, ""),
        "catalog_phase_rescoring": ({"decision": "start"}, owner, ""),
        "catalog_phase_audit": ({"run": ""}, owner, ""),
        "catalog_phase_picture": ({}, nobody, "sample=0&suspect=0"),
        "catalog_phase_close": ({}, owner, ""),
        "catalog_phase_reveal": ({}, owner, ""),
        "catalog_phase_baseline": ({"method": "Baseline", "results": words_file("x", "x")}, owner, ""),
        "participants_team_decide": ({}, owner, ""),
        "participants_team_grant": ({"phase": rows["phase"].pk, "extra": 1, "reason": "Outage"}, owner, ""),
        "participants_team_revoke": ({}, owner, f"grant={grant.pk}"),
        "participants_team_move": ({}, owner, f"member={rows['team'].memberships.get().pk}"),
        "participants_team_disqualify": ({"reason": "Copied"}, owner, ""),
        "participants_team_reinstate": ({}, nobody, ""),
        "submissions_submission_download": ({}, owner, f"file={rows['submission'].files.get().pk}"),
        "submissions_submission_stop": ({}, nobody, ""),
        "submissions_submission_disqualify": ({"reason": "Copied"}, owner, ""),
    }
