"""Gunicorn's settings."""

# The default worker is killed when an upload takes longer than its timeout; a threaded one is not.
worker_class = "gthread"
threads = 16
preload_app = True
graceful_timeout = 10
loglevel = "warning"
