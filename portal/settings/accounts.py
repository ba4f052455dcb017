"""Signing up and signing in."""

from typing import Any

from portal.settings.environment import PROXY_COUNT, SENDS_MAIL, env

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"

PASSWORD_LENGTH = 10
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": PASSWORD_LENGTH},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "competitions.accounts.tokens.RevokingValidator"},
]

VERIFIES_MAIL = SENDS_MAIL and env.bool("RUBRIC_VERIFY_MAIL", True)
ACCOUNT_ADAPTER = "competitions.accounts.adapter.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if VERIFIES_MAIL else "none"
ACCOUNT_FORMS = {"login": "competitions.accounts.forms.LoginForm", "signup": "competitions.accounts.forms.SignupForm"}
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
# Where no mail can say "you have an account already", a second account may give the same address.
ACCOUNT_PREVENT_ENUMERATION = "strict"
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_REAUTHENTICATION_TIMEOUT = 600
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
ACCOUNT_USERNAME_VALIDATORS = "competitions.accounts.adapter.USERNAME_VALIDATORS"

ALLAUTH_TRUSTED_PROXY_COUNT = PROXY_COUNT
# A whole classroom may share one network address.
ACCOUNT_RATE_LIMITS = {
    "signup": "120/m/ip,600/h/ip",
    "login": "300/m/ip",
    "login_failed": "60/m/ip,10/5m/key",
    "login_failed_anywhere": "100/5m/key",
    "correct_address": "30/m/ip,5/15m/key",
    "reset_password": "30/m/ip,5/15m/key",
    "reset_password_from_key": "60/m/ip",
}

# Or nobody with a second factor could change address. SignupForm keeps them from holding someone else's.
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_TOLERANCE = 1

SOCIALACCOUNT_FORMS = {"disconnect": "competitions.accounts.forms.DisconnectForm"}
SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {"openid_connect": {"provider_class": "competitions.accounts.sso.Provider"}}
if env.str("RUBRIC_OIDC_URL", ""):
    OIDC_PROVIDER = {
        "provider_id": "sso",
        "name": env.str("RUBRIC_OIDC_NAME", "single sign-on"),
        "client_id": env.str("RUBRIC_OIDC_CLIENT_ID"),
        "secret": env.str("RUBRIC_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": env.str("RUBRIC_OIDC_URL").rstrip("/"), "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"] = [OIDC_PROVIDER]
