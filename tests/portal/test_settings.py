import pytest

from portal.settings import env
from portal.settings.postgres import tls_options
from tests.portal.configured import settings_with


@pytest.mark.parametrize("secret", ["$HOME", "$$unset", "a$HOME", "'tis", '"Rubric, Inc." <rubric@example.org>'])
def test_a_variable_is_taken_as_it_is_written(monkeypatch, secret):
    monkeypatch.setenv("RUBRIC_SECRET_KEY", secret)
    assert env.str("RUBRIC_SECRET_KEY", "") == secret


def test_an_empty_variable_counts_as_unset(tmp_path):
    names = ["VERIFY_MAIL", "SITE_NAME", "SCORING_SECONDS", "WINE32", "URL", "MAIL_FROM", "IMPORT_FOLDERS"]
    settings = settings_with(tmp_path, EMAIL_URL="smtp://localhost", **{f"RUBRIC_{name}": "" for name in names})
    defaults = {
        "ACCOUNT_EMAIL_VERIFICATION": "mandatory",
        "SITE_NAME": "Rubric",
        "SCORING_SECONDS": 600,
        "PROGRAM_WINE32": None,
        "SITE_URL": "http://127.0.0.1:8000",
        "DEFAULT_FROM_EMAIL": "rubric@127.0.0.1",
        "IMPORT_FOLDERS": [],
    }
    assert {name: settings[name] for name in defaults} == defaults


def test_spaces_around_the_commas_of_a_list_do_not_count(tmp_path):
    settings = settings_with(tmp_path, RUBRIC_IMPORT_FOLDERS="/srv/scans, /srv/test sets, ")
    assert settings["IMPORT_FOLDERS"] == ["/srv/scans", "/srv/test sets"]


@pytest.mark.parametrize(
    ("url", "variables", "mode"),
    [
        ("postgres://db.example.org/site", {}, "verify-full"),
        ("postgres://192.0.2.1/site", {}, "verify-full"),
        ("postgres://localhost,db.example.org/site", {}, "verify-full"),
        ("postgres://localhost/site?hostaddr=192.0.2.1", {}, "verify-full"),
        ("postgres:///site?host=db.example.org", {}, "verify-full"),
        ("postgres:///site?service=site", {}, "verify-full"),
        ("postgres:///site", {"PGHOST": "db.example.org"}, "verify-full"),
        ("postgres://localhost/site", {}, None),
        ("postgres://127.0.0.1:5433/site", {}, None),
        ("postgres://[::1]/site", {}, None),
        ("postgres:///site", {}, None),
        ("postgres:///site?host=/run/postgresql", {}, None),
        ("postgres://db.example.org/site?sslmode=disable", {}, None),
        ("postgres://db.example.org/site", {"PGSSLMODE": "require"}, None),
    ],
)
def test_postgres_is_verified_unless_it_is_local_or_the_operator_has_chosen(monkeypatch, url, variables, mode):
    monkeypatch.setattr("os.environ", variables)
    assert tls_options(env.db_url_config(url)).get("sslmode") == mode
