import pytest

from tests.competitions.cast import make_cast
from tests.competitions.mail_server import serving_mail


@pytest.fixture
def cast(db):
    return make_cast()


@pytest.fixture
def mail_server(settings):
    with serving_mail() as server:
        settings.SENDS_MAIL = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server
