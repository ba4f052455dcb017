"""Gunicorn's settings."""

import resource

# The default worker is killed when an upload takes longer than its timeout; a threaded one is not.
worker_class = "gthread"
threads = 16
preload_app = True
graceful_timeout = 10
loglevel = "warning"

# Each file of an upload is held open, and many systems start a process with room for only 1,024.
_soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
_wanted = 10_240 if _hard == resource.RLIM_INFINITY else _hard
resource.setrlimit(resource.RLIMIT_NOFILE, (max(_soft, _wanted), _hard))
