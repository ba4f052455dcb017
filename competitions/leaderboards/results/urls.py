from django.urls import include, path

from competitions.leaderboards.results import views

RESULT = "submissions/<int:submission>/result/"
PAGES = [
    path("", views.overview, name="result"),
    path("samples/", views.gallery, name="result-gallery"),
    path("samples/<int:number>/", views.sample, name="result-sample"),
]

urlpatterns = [
    path(RESULT, include(PAGES)),
    path(RESULT + "versus/<int:other>/", include(PAGES)),
    path(RESULT + "samples/<int:number>/picture", views.picture, name="result-picture"),
    path(RESULT + "samples/<int:number>/thumbnail", views.thumbnail, name="result-thumbnail"),
    path(RESULT + "reports.zip", views.files, name="result-files"),
]
