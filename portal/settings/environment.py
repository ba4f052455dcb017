"""What the other settings modules share."""

from urllib.parse import urlsplit

import environ

from portal.data_folder import data_folder

env = environ.Env()
DATA_FOLDER = data_folder()
SITE_URL = (env.str("RUBRIC_URL", "") or "http://127.0.0.1:8000").rstrip("/")
SITE_ADDRESS = urlsplit(SITE_URL)
USES_HTTPS = SITE_ADDRESS.scheme == "https"
# How many reverse proxies stand in front. Forwarded headers are believed only where there is one.
PROXY_COUNT = env.int("RUBRIC_PROXIES", 0)
SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
