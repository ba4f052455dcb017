from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.template import RequestContext
from django.urls import reverse

register = template.Library()


@register.simple_tag(takes_context=True)
def next_query(context: RequestContext) -> str:
    """The query that brings a visitor back after signing in. Account pages pass on the one that they were given."""
    request = context.request
    target = request.GET.get("next") if request.path.startswith("/accounts/") else request.get_full_path()
    return f"?{urlencode({'next': target})}" if target else ""


@register.simple_tag(takes_context=True)
def account_tabs(context: RequestContext) -> list[tuple[str, str, bool]]:
    """Each tab's label and address, and whether it is the current one."""
    has_password = context["user"].has_usable_password()
    routes = {
        "API tokens": "tokens",
        "Email": "account_email",
        "Password": "account_change_password" if has_password else "account_set_password",
        "Two-factor login": "mfa_index",
    }
    if "APPS" in settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]:
        routes["Single sign-on"] = "socialaccount_connections"
    routes["Delete account"] = "delete_account"
    return [(label, reverse(route), context.request.path.startswith(reverse(route))) for label, route in routes.items()]
