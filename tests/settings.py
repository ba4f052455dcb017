"""The real settings, on a throwaway data folder. With DATABASE_URL set, the tests run on that Postgres server."""

import atexit
import os
import shutil
import tempfile

# A developer's shell may hold a real site's settings, such as its bucket or its mail server.
for name in [name for name in os.environ if name.startswith(("RUBRIC_", "REDIS_URL", "EMAIL_URL"))]:
    del os.environ[name]
os.environ["RUBRIC_DATA"] = tempfile.mkdtemp(prefix="rubric-tests-")
atexit.register(shutil.rmtree, os.environ["RUBRIC_DATA"], ignore_errors=True)
# As the `rubric` command does, before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from portal.settings import *  # noqa: E402, F403
from portal.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # On disk, so that threads and child processes share it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Or each test client would list every static file as it starts.
WHITENOISE_AUTOREFRESH = True
