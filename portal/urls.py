from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path, re_path

from portal.api import api, no_such_route
from portal.views import healthz

# The admin's own form would skip the second factor and the rate limits.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]
handler500 = "portal.views.server_error"

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    re_path("^api/v1/", no_such_route, name="no_such_route"),
    path("", include("competitions.accounts.urls")),
    path("", include("competitions.participants.urls")),
    path("", include("competitions.discussion.urls")),
    path("", include("competitions.submissions.urls")),
    path("", include("competitions.leaderboards.urls")),
]
