"""Django's settings, from the environment variables in docs/operating.md. Every default is a safe one."""

from portal.settings.accounts import *  # noqa: F403
from portal.settings.environment import *  # noqa: F403
from portal.settings.services import *  # noqa: F403
from portal.settings.web import *  # noqa: F403
