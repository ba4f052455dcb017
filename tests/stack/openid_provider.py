"""django-oauth-toolkit as an OpenID Connect provider on loopback, with a sign-in page, consent, PKCE and RS256.

Run as a program, this is a whole Django project. It knows one client, and one person.
"""

import os
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.stack.services import free_port, wait_until
from tests.stack.site import ROOT, clean_environment

CLIENT = {"client_id": "rubric", "client_secret": "a secret of the site and the provider"}
PERSON = {"username": "scholar", "email": "scholar@example.org", "password": "the password at the provider"}
SIGN_IN_PAGE = '<form method="post">{% csrf_token %}{{ form }}<button>Sign in at the university</button></form>'
urlpatterns = []


@contextmanager
def openid_provider(folder, site_url):
    """Yields the environment variables that point the site at it."""
    port = free_port()
    issuer = f"http://127.0.0.1:{port}/o"
    command = [sys.executable, "-m", __name__, str(folder), str(port), site_url]
    with subprocess.Popen(command, cwd=ROOT, env=clean_environment()) as server:
        try:
            wait_until(
                lambda: server.poll() is not None or httpx.get(f"{issuer}/.well-known/openid-configuration").is_success,
                ignoring=httpx.TransportError,
                what="the OpenID provider",
            )
            assert server.poll() is None
            yield {
                "RUBRIC_OIDC_URL": issuer,
                "RUBRIC_OIDC_CLIENT_ID": CLIENT["client_id"],
                "RUBRIC_OIDC_CLIENT_SECRET": CLIENT["client_secret"],
                "RUBRIC_OIDC_NAME": "University",
            }
        finally:
            server.kill()


def _configure(folder):
    import django
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
    from django.conf import settings

    key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    loaders = [
        ("django.template.loaders.locmem.Loader", {"registration/login.html": SIGN_IN_PAGE}),
        "django.template.loaders.app_directories.Loader",
    ]
    settings.configure(
        SECRET_KEY=os.urandom(32).hex(),
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        INSTALLED_APPS=[*(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")), "oauth2_provider"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "OPTIONS": {"loaders": loaders}}],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/provider.sqlite3"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        # A browser shares cookies among the ports of a host.
        SESSION_COOKIE_NAME="provider_session",
        CSRF_COOKIE_NAME="provider_csrf",
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_RSA_PRIVATE_KEY": key.decode(),
            "SCOPES": {scope: scope for scope in ("openid", "profile", "email")},
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
        },
    )
    django.setup()


if __name__ == "__main__":
    data_folder, own_port, client_url = sys.argv[1:]
    _configure(data_folder)

    from django.contrib.auth.models import User
    from django.contrib.auth.views import LoginView
    from django.core.management import call_command
    from django.urls import include, path
    from oauth2_provider.models import Application
    from oauth2_provider.oauth2_validators import OAuth2Validator

    class Validator(OAuth2Validator):
        def get_additional_claims(self, request):
            return {"preferred_username": request.user.username, "email": request.user.email, "email_verified": True}

    urlpatterns += [path("accounts/login/", LoginView.as_view()), path("o/", include("oauth2_provider.urls"))]
    call_command("migrate", verbosity=0)
    User.objects.create_user(**PERSON)
    Application.objects.create(
        **CLIENT,
        name="Rubric",
        client_type=Application.CLIENT_CONFIDENTIAL,
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        algorithm=Application.RS256_ALGORITHM,
        redirect_uris=f"{client_url}/accounts/oidc/sso/login/callback/",
    )
    call_command("runserver", f"127.0.0.1:{own_port}", use_reloader=False)
