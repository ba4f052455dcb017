"""The database, the broker, workers' limits, file storage, caches, mail and logs."""

import logging
import socket
import ssl
from pathlib import Path
from smtplib import SMTP_SSL_PORT
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from portal.data_folder import private_folder
from portal.settings.environment import DATA_FOLDER, SITE_ADDRESS, env
from portal.settings.postgres import tls_options

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASE: dict[str, Any]
if env.str("DATABASE_URL", ""):
    DATABASE = env.db("DATABASE_URL")
    if "postgresql" in DATABASE["ENGINE"]:
        # By default, libpq waits for a server that has vanished for minutes or hours.
        TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 25_000}
        DATABASE["OPTIONS"] = TIMEOUTS | tls_options(DATABASE) | DATABASE.get("OPTIONS", {})
else:
    DATABASE = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": private_folder(DATA_FOLDER / "database") / "rubric.sqlite3",
        "OPTIONS": {
            # A deferred transaction that later writes fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
DATABASES = {"default": {**DATABASE, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}

CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if CELERY_BROKER_URL := env.str("REDIS_URL", ""):
    if urlsplit(CELERY_BROKER_URL).scheme == "rediss":
        # Kombu would accept any certificate. Options in the address replace these, and redis-py's defaults verify.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    # A busy worker must not take a message that an idle one could have. A prefetch limit would do that too, but each
    # acknowledgement that an outage loses would use up a place in it, until the worker never read or reconnected again.
    CELERY_WORKER_DISABLE_PREFETCH = True
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 5,
        "socket_timeout": 10,
        # A worker waits for messages without a time limit, so only probes notice a server that has vanished.
        "socket_keepalive": True,
        "socket_keepalive_options": {
            getattr(socket, name): value
            for name, value in {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}.items()
            if hasattr(socket, name)
        },
    }
else:
    BROKER_FOLDER = str(private_folder(DATA_FOLDER / "broker"))
    FOLDER_OPTIONS = ["data_folder_in", "data_folder_out", "control_folder"]
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "competitions.jobs.folder_transport:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = dict.fromkeys(FOLDER_OPTIONS, BROKER_FOLDER)
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# Celery kills a new process that has not reported in 4 s, which a loaded host can miss.
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 30
ALIVE_FILE = env.str("RUBRIC_ALIVE_FILE", "")

JOB_LEASE_SECONDS = env.int("RUBRIC_LEASE_SECONDS", 30)
SCORING_SECONDS = env.int("RUBRIC_SCORING_SECONDS", 600)
SCORING_MEGABYTES = env.int("RUBRIC_SCORING_MEGABYTES", 8192)
# The most that an organizer may allow a program, by the names of the sandbox's caps.
PROGRAM_CEILINGS = {
    "seconds": env.int("RUBRIC_PROGRAM_SECONDS", 86_400),
    "trial_seconds": env.int("RUBRIC_PROGRAM_SECONDS", 86_400),
    "memory_megabytes": env.int("RUBRIC_PROGRAM_MEGABYTES", 16_384),
    "processes": env.int("RUBRIC_PROGRAM_PROCESSES", 4096),
    "disk_megabytes": env.int("RUBRIC_PROGRAM_DISK_MEGABYTES", 4096),
    "disk_files": 1_000_000,
    "output_megabytes": 4096,
    "output_files": 100_000,
    "log_kilobytes": 4096,
    "gpus": 1,
    "upload_megabytes": env.int("RUBRIC_PROGRAM_UPLOAD_MEGABYTES", 20_480),
    "unpacked_megabytes": env.int("RUBRIC_PROGRAM_UNPACKED_MEGABYTES", 40_960),
}
# From which organizers may fetch images as runtimes.
REGISTRIES = env.entries("RUBRIC_REGISTRIES")
# Whether the program worker has wine32. Unset, a web host takes itself to be like the worker.
PROGRAM_WINE32 = env.bool("RUBRIC_WINE32", None)

MEDIA_ROOT = private_folder(DATA_FOLDER / "files")
CACHE_FOLDER = private_folder(DATA_FOLDER / "cache")
CACHE_MEGABYTES = env.int("RUBRIC_CACHE_MEGABYTES", 10_240)
REJECTED_DAYS = env.int("RUBRIC_REJECTED_DAYS", 30)
REJECTED_MEGABYTES = env.int("RUBRIC_REJECTED_MEGABYTES", 2048)
FILE_UPLOAD_TEMP_DIR = private_folder(DATA_FOLDER / "uploading")
FILE_UPLOAD_PERMISSIONS = 0o600
# Some formats have a file for each image. Each is held open while its upload lasts.
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
IMPORT_FOLDERS = [Path(folder).resolve() for folder in env.entries("RUBRIC_IMPORT_FOLDERS")]
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "competitions.catalog.disk_storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if env.str("RUBRIC_S3_BUCKET", ""):
    BUCKET = {
        "bucket_name": env.str("RUBRIC_S3_BUCKET"),
        "location": env.str("RUBRIC_S3_PREFIX", "").strip("/"),
        "endpoint_url": env.str("RUBRIC_S3_ENDPOINT", None),
        "region_name": env.str("RUBRIC_S3_REGION", "us-east-1"),
        "access_key": env.str("RUBRIC_S3_ACCESS_KEY", ""),
        "secret_key": env.str("RUBRIC_S3_SECRET_KEY", ""),
    }
    if not (BUCKET["access_key"] and BUCKET["secret_key"]):
        raise ImproperlyConfigured("With RUBRIC_S3_BUCKET, set RUBRIC_S3_ACCESS_KEY and RUBRIC_S3_SECRET_KEY.")
    STORAGES["default"] = {"BACKEND": "competitions.catalog.bucket_storage.BucketStorage", "OPTIONS": BUCKET}

CACHES = {
    # Rate limits: shared by all processes, and working while Redis is down.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "rubric_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    # Keyed by the competition's revision, so each process can keep its own.
    "boards": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}

MAIL_SERVER = env.email_url_config(env.str("EMAIL_URL", "dummymail://"))
if env.str("EMAIL_URL", "").lower().startswith("smtps:") or MAIL_SERVER["EMAIL_PORT"] == SMTP_SSL_PORT:
    # Both mean TLS from the first byte (RFC 8314). django-environ would wait for a greeting in the clear.
    MAIL_SERVER |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
elif MAIL_SERVER["EMAIL_HOST_PASSWORD"] and not MAIL_SERVER.get("EMAIL_USE_SSL"):
    # Django then signs in only after STARTTLS, with a certificate that it has verified.
    MAIL_SERVER["EMAIL_USE_TLS"] = True
vars().update(MAIL_SERVER)
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("RUBRIC_MAIL_FROM", f"rubric@{SITE_ADDRESS.hostname}")


def hide_addresses(record: logging.LogRecord) -> bool:
    """Reset and invitation links are secrets, so Django's lines name a request's route in place of its address."""
    request = vars(record).pop("request", None)
    if path := getattr(request, "path", None):
        route = f"/{request.resolver_match.route}" if request.resolver_match else "an unknown address"
        # Django escapes what it puts in a log line.
        logged = path.encode("unicode_escape").decode()
        if isinstance(record.args, tuple):
            record.args = tuple(route if argument in (path, logged) else argument for argument in record.args)
    return True


LOG_LINE = "%(asctime)s %(levelname)s %(name)s %(message)s"
LOG_LEVEL = env.one_of("RUBRIC_LOG_LEVEL", list(logging.getLevelNamesMapping()), default="WARNING")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": LOG_LINE},
        "json": {"class": "pythonjsonlogger.json.JsonFormatter", "format": LOG_LINE},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": env.one_of("RUBRIC_LOG_FORMAT", ["text", "json"], default="text"),
            "filters": [hide_addresses],
        }
    },
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {
        "django": {"handlers": []},
        "django.request": {"level": "ERROR"},
        "gunicorn.error": {"handlers": [], "propagate": True, "level": "NOTSET"},
        # Below this level, it prints signed requests.
        "botocore": {"level": "WARNING"},
    },
}
logging.captureWarnings(True)
