from django.urls import include, path

from competitions.leaderboards import certificate_views, overall_views, views
from competitions.leaderboards.results import views as results

BOARD = "c/<slug:competition>/<slug:task>/leaderboard/"
# A task may be named "overall" too, so these end as none of its addresses does.
OVERALL = "c/<slug:competition>/overall/<slug:ranking>/"
RESULT = "submissions/<int:submission>/result/"
RESULT_PAGES = [
    path("", results.page, {"kind": "overview"}, name="result"),
    path("samples/", results.page, {"kind": "gallery"}, name="result-gallery"),
    path("samples/<int:number>/", results.page, {"kind": "sample"}, name="result-sample"),
]

urlpatterns = [
    path(BOARD, views.leaderboard, name="leaderboard"),
    path(BOARD + "embed/", views.embed, name="leaderboard-embed"),
    path(BOARD + "export.<slug:suffix>", views.export, name="leaderboard-export"),
    path(BOARD + "plots/<slug:name>.svg", views.plot, name="leaderboard-plot"),
    path(OVERALL + "ranking/", overall_views.page, name="overall"),
    path(OVERALL + "ranking.csv", overall_views.export, name="overall-export"),
    path("certificates/<slug:certificate>/", certificate_views.certificate, name="certificate"),
    path("compare/", views.compare, name="compare"),
    path("submissions/<int:first>/versus/<int:second>/", views.comparison, name="comparison"),
    path(RESULT, include(RESULT_PAGES)),
    path(RESULT + "versus/<int:other>/", include(RESULT_PAGES)),
    path(RESULT + "samples/<int:number>/<slug:name>", results.image, name="result-image"),
    path(RESULT + "detailed_results.html", results.detailed_results, name="result-detailed"),
    path(RESULT + "reports.zip", results.files, name="result-files"),
]
