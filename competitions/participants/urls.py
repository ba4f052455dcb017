from django.urls import include, path

from competitions.catalog import editor
from competitions.participants import presenting, views
from competitions.participants.calendars import calendar_file

competition_patterns = [
    path("", views.overview, name="competition"),
    path("pages/<slug:slug>/", views.page, name="page"),
    path("pages/figures/<slug:figure>.webp", presenting.figure, name="figure"),
    path("logo.png", presenting.logo, name="logo"),
    path("dates.ics", calendar_file, name="calendar"),
    path("terms/", views.terms, name="terms"),
    path("downloads/", views.downloads, name="downloads"),
    path("downloads/<int:download>/", views.download, name="download"),
    path("join/", views.join, name="join"),
    path("join/<slug:code>/", views.join, name="join"),
    path("team/", views.team, name="team"),
    path("team/invitation/<slug:code>/", views.invitation, name="team_invitation"),
    path("team/renew/", views.renew_invitation, name="renew_invitation"),
    # Without the "@", a browser would take the username ".." for a step up the path.
    path("team/members/@<str:username>/remove/", views.remove_member, name="remove_member"),
    path("team/leave/", views.leave, name="leave"),
    path("team/rejoin/", views.rejoin, name="rejoin"),
]

urlpatterns = [
    path("", views.home, name="home"),
    path("events/<slug:event>/", presenting.event, name="event"),
    path("preview/", editor.preview, name="preview"),
    path("c/<slug:competition>/", include(competition_patterns)),
]
