"""Apps, middleware, templates and security."""

from importlib.resources import files

import django_stubs_ext
from csp.constants import NONE, SELF

from portal.assets import ASSET_FOLDER
from portal.data_folder import DEMO_LOGINS, stored_secret_key
from portal.settings.environment import DATA_FOLDER, PROXY_COUNT, SITE_ADDRESS, SITE_URL, USES_HTTPS, env

# Lets annotations such as ModelAdmin[Task] run.
django_stubs_ext.monkeypatch()

DEBUG = False
SECRET_KEY = env.str("RUBRIC_SECRET_KEY", "") or stored_secret_key(DATA_FOLDER)
SITE_NAME = env.str("RUBRIC_SITE_NAME", "Rubric")
DEMO_LOGINS_FILE = DATA_FOLDER / DEMO_LOGINS
IS_DEMO = DEMO_LOGINS_FILE.exists()
ALLOWED_HOSTS = [SITE_ADDRESS.hostname, "127.0.0.1", "localhost"]
ROOT_URLCONF = "portal.urls"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "portal.formats"

INSTALLED_APPS = [
    "competitions.organizing",
    "competitions.workers",
    "competitions.leaderboards",
    "competitions.submissions",
    "competitions.discussion",
    "competitions.participants",
    "competitions.catalog",
    "competitions.jobs",
    "competitions.accounts",
    "competitions.organizing.apps.OrganizingAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    # Installed whether or not they are used, so that every site has the same tables.
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "competitions.catalog.time_zones.reset_time_zone",
    "competitions.submissions.middleware.RefuseEarly",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "competitions.participants.redirects.redirect_former_slugs",
    "portal.views.StorageErrors",
]

TEMPLATE_FOLDER = ASSET_FOLDER / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "portal.views.site",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "allauth.templatetags.allauth",
                "competitions.catalog.formatting",
                "competitions.participants.templatetags.organizers_text",
            ],
        },
    }
]
FORM_RENDERER = "portal.views.FormRenderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_FOLDER / "static", str(files("evaluation.reports") / "static")]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
CSRF_TRUSTED_ORIGINS = [SITE_URL]
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = USES_HTTPS
SECURE_REDIRECT_EXEMPT = ["^healthz$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if USES_HTTPS else 0
# These ask HSTS to claim subdomains and preloading, which only the domain's owner can decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if PROXY_COUNT else None
