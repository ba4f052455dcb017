import pytest

from portal.settings import env
from portal.settings.postgres import tls_options


@pytest.mark.parametrize("secret", ["$HOME", "$$unset", "a$HOME", "'tis", '"Rubric, Inc." <rubric@example.org>'])
def test_a_variable_is_taken_as_it_is_written(monkeypatch, secret):
    monkeypatch.setenv("RUBRIC_SECRET_KEY", secret)
    assert env.str("RUBRIC_SECRET_KEY", "") == secret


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
