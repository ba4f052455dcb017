from django.urls import path

from competitions.leaderboards import views

BOARD = "c/<slug:competition>/<slug:task>/leaderboard/"

urlpatterns = [
    path(BOARD, views.leaderboard, name="leaderboard"),
    path(BOARD + "embed/", views.embed, name="leaderboard-embed"),
    path(BOARD + "export.<slug:suffix>", views.export, name="leaderboard-export"),
    path(BOARD + "plots/<slug:name>.svg", views.plot, name="leaderboard-plot"),
    path("compare/", views.compare, name="compare"),
    path("submissions/<int:first>/versus/<int:second>/", views.comparison, name="comparison"),
]
