from django.urls import include, path

from competitions.leaderboards.results import views

RESULT = "submissions/<int:submission>/result/"
PAGES = [
    path("", views.page, {"kind": "overview"}, name="result"),
    path("samples/", views.page, {"kind": "gallery"}, name="result-gallery"),
    path("samples/<int:number>/", views.page, {"kind": "sample"}, name="result-sample"),
]

urlpatterns = [
    path(RESULT, include(PAGES)),
    path(RESULT + "versus/<int:other>/", include(PAGES)),
    path(RESULT + "samples/<int:number>/<slug:name>", views.image, name="result-image"),
    path(RESULT + "reports.zip", views.files, name="result-files"),
]
