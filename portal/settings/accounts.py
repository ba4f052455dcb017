"""Signing up and signing in."""

from portal.settings.environment import SENDS_MAIL, env

ACCOUNT_APPS = ["allauth", "allauth.account"]
AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"

VERIFIES_MAIL = SENDS_MAIL and env.bool("RUBRIC_VERIFY_MAIL", True)
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if VERIFIES_MAIL else "none"
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
