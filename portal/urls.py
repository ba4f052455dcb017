from django.contrib import admin
from django.urls import include, path

from competitions.workers.health import healthz
from portal.api import api

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("", include("competitions.accounts.urls")),
    path("", include("competitions.participants.urls")),
    path("", include("competitions.submissions.urls")),
    path("", include("competitions.leaderboards.urls")),
    path("", include("competitions.leaderboards.results.urls")),
    path("", include("competitions.workers.urls")),
]
