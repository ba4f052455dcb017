from django.urls import path
from django.views.generic import TemplateView

urlpatterns = [
    path("c/<slug:competition>/<slug:task>/", TemplateView.as_view(template_name="base.html"), name="task"),
    path("submissions/<int:submission>/", TemplateView.as_view(template_name="base.html"), name="submission"),
]
