from django.urls import include, path

from competitions.discussion import views

competition_patterns = [
    path("", views.threads, name="threads"),
    path("ask/", views.ask, name="ask"),
    path("<int:thread>/", views.thread, name="thread"),
    path("<int:thread>/follow/", views.follow, name="follow_thread"),
    path("<int:thread>/moderate/", views.moderate, name="moderate_thread"),
    path("<int:thread>/<int:post>/moderate/", views.moderate, name="moderate_post"),
    path("<int:thread>/<int:post>/edit/", views.edit, name="edit_post"),
    path("<int:thread>/<int:post>/delete/", views.delete, name="delete_post"),
]

urlpatterns = [
    # Not under the competition's own address, where a task may be called "questions".
    path("questions/<slug:competition>/", include(competition_patterns)),
    path("unsubscribe/<slug:code>/", views.unsubscribe, name="unsubscribe"),
]
