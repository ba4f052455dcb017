from django.urls import include, path

from competitions.participants import team_views, views

competition_patterns = [
    path("", views.overview, name="competition"),
    path("pages/<slug:slug>/", views.page, name="page"),
    path("terms/", views.terms, name="terms"),
    path("downloads/", views.downloads, name="downloads"),
    path("downloads/<int:download>/", views.download, name="download"),
    path("join/", team_views.join, name="join"),
    path("join/<slug:code>/", team_views.join, name="join"),
    path("team/", team_views.team, name="team"),
    path("team/invitation/<slug:code>/", team_views.invitation, name="team_invitation"),
    path("team/renew/", team_views.renew_invitation, name="renew_invitation"),
    path("team/leave/", team_views.leave, name="leave"),
    path("team/rejoin/", team_views.rejoin, name="rejoin"),
]

urlpatterns = [
    path("", views.home, name="home"),
    path("c/<slug:competition>/", include(competition_patterns)),
]
