from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from portal.cli.manage import start_django

start_django()
application = get_wsgi_application()
reverse("home")  # Imports every view now, so that the first visitor does not wait for it.
